#pragma once

#include <optional>
#include <string>

#include "io/xdp/link.hpp"

// Frames as a server writes and reads them. It shares no code with the client's own.
namespace cowrk::sim::tcp {

struct packet {
  enum flag : std::uint8_t { fin = 1, syn = 2, rst = 4, ack = 16 };

  std::uint16_t client_port = 0;
  std::uint32_t seq = 0;
  std::uint32_t acknowledged = 0;
  unsigned flags = 0;
  std::uint16_t window = 0;
  std::string options;
  std::string payload;

  [[nodiscard]] bool has(flag wanted) const { return (flags & wanted) != 0; }
};

std::string frame_to_client(const io::xdp::path& way, const packet& out);
/// Whether the checksum is that of the pseudo-header alone, as a sender with offload leaves it.
bool has_unfinished_checksum(const io::xdp::path& way, std::string_view frame, std::size_t segment_size);
/// Empty if anything about the frame is wrong.
std::optional<packet> packet_from_client(const io::xdp::path& way, std::string_view frame);

}  // namespace cowrk::sim::tcp
