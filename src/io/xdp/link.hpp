#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "io/operation.hpp"

namespace cowrk::io::xdp {

/// The way from one local address to one server's address and port.
struct path {
  /// As they start a frame that we send: the next hop's address, then the interface's own. The link keeps
  /// them up to date.
  std::array<char, 12> mac_addresses{};
  /// As they stand in a packet that we receive: the server's, then the local one. IPv4 fills eight bytes.
  std::array<char, 32> ip_addresses{};
  bool is_ipv6 = false;
  std::uint16_t server_port = 0;
  std::uint16_t mtu = 1500;
  /// The link's own number for it, which it gives to no other.
  std::uint32_t number = 0;

  [[nodiscard]] std::string_view addresses() const { return {ip_addresses.data(), is_ipv6 ? 32U : 8U}; }
};

/// A path, or the errno value that says why there is none. The path lasts until the link next receives,
/// and then for as long as a port of it is taken.
struct path_lookup {
  const path* found = nullptr;
  /// EAGAIN while the next hop's address is being asked for, or room is being made. EXDEV if the server lies
  /// behind a device that the link does not serve, and E2BIG if there are too many paths.
  int failure = 0;
};

/// One thread's share of a network interface: Ethernet frames in and out.
class link {
 public:
  static constexpr std::size_t largest_mtu = 1500;
  static constexpr std::size_t batch_size = 64;

  link() = default;
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  virtual ~link() = default;

  /// It never waits.
  virtual path_lookup find_path(address_view server, address_view local) = 0;
  /// It changes when a lookup may have a new outcome.
  [[nodiscard]] virtual std::uint64_t path_revision() const = 0;
  /// From now on the packets for that local port come to this link. Zero if no port is free.
  virtual std::uint16_t take_port(const path& way) = 0;
  virtual void give_back_port(const path& way, std::uint16_t port) = 0;

  /// At most a batch. The frames are valid until the next call.
  virtual std::span<const std::string_view> receive() = 0;
  /// Whether so many more frames wait that sending should give way to receiving.
  [[nodiscard]] virtual bool is_filling_up() const = 0;
  /// How many bytes of payload can wait to be received.
  [[nodiscard]] virtual std::size_t receive_capacity() const = 0;
  /// Sleeps until a frame comes, or until then.
  virtual void wait(time_point until) = 0;

  /// Room for one frame, or null if all are on their way out.
  virtual char* begin_frame(const path& way) = 0;
  virtual void end_frame(std::size_t size) = 0;
  /// Sends the frames. Returns false if some have to wait for another call.
  virtual bool flush() = 0;

  /// Frames that this machine had no room or no path for, in either direction. Unless the call may wait, the
  /// cards' own counts are up to a second old.
  [[nodiscard]] virtual std::uint64_t dropped_frames(bool may_wait) const = 0;
  [[nodiscard]] virtual bool is_zero_copy() const = 0;
};

// The functions of the module "xdp". Each throws a setup_error that names the mend.
/// Checks, and changes nothing.
using check_route_function = void(address_view server, address_view local);
/// Attaches to the interface that leads to the server. The caller owns the result.
using open_link_function = link*(address_view server, address_view local);

}  // namespace cowrk::io::xdp
