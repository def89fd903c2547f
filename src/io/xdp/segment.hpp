#pragma once

#include <optional>

#include "io/xdp/link.hpp"

// TCP segments in Ethernet frames, over IPv4 and IPv6.
namespace cowrk::io::xdp {

/// A sequence number. They wrap, so only their differences mean anything.
using sequence = std::uint32_t;

/// How far `to` lies beyond `from`.
constexpr std::int32_t distance(sequence from, sequence to) { return static_cast<std::int32_t>(to - from); }

struct tcp_header {
  enum flag : std::uint8_t { fin = 1, syn = 2, rst = 4, psh = 8, ack = 16 };

  /// The client's.
  std::uint16_t local_port = 0;
  sequence seq = 0;
  sequence acknowledged = 0;
  std::uint8_t flags = 0;
  std::uint16_t window = 0;
  /// A multiple of four bytes.
  std::string_view options;

  [[nodiscard]] bool has(flag wanted) const { return (flags & wanted) != 0; }
};

/// What a server sent. It points into the frame.
struct segment : tcp_header {
  /// As in `path`.
  std::string_view addresses;
  std::uint16_t server_port = 0;
  std::string_view payload;
};

/// What ICMP says about a segment of ours.
struct delivery_failure {
  /// As in `path`.
  std::array<char, 32> addresses{};
  std::size_t addresses_size = 0;
  std::uint16_t local_port = 0;
  std::uint16_t server_port = 0;
  sequence seq = 0;
  /// An errno value. With EMSGSIZE there is an MTU.
  int cause = 0;
  std::uint32_t mtu = 0;
};

struct tcp_options {
  enum kind : std::uint8_t { end = 0, padding = 1, mss = 2, window_scale = 3, sack_permitted = 4, sack = 5 };

  std::uint16_t largest_segment = 0;
  std::optional<std::uint8_t> window_shift;
  bool permits_sack = false;
  bool has_sack_blocks = false;
};

/// The IP and TCP headers, without options.
constexpr std::size_t header_size(const path& way) { return way.is_ipv6 ? 60 : 40; }

/// Returns false unless the frame holds a whole segment with right checksums.
bool parse_segment(std::string_view frame, segment& into);
std::optional<delivery_failure> parse_delivery_failure(std::string_view frame);
tcp_options parse_options(std::string_view bytes);

/// Returns the size of the frame.
std::size_t write_segment(char* frame, const path& way, const tcp_header& header, std::string_view payload);

}  // namespace cowrk::io::xdp
