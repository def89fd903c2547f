#pragma once

#include <string>

#include "io/operation.hpp"

// The kernel's routes and neighbours. An address is its 4 or 16 bytes.
namespace cowrk::xdp {

struct endpoint {
  /// Empty if there is none.
  std::string address;
  std::uint16_t port = 0;
  /// The interface of a link-local address.
  unsigned scope = 0;

  static endpoint of(io::address_view view);
  [[nodiscard]] std::string address_text() const;
  bool operator==(const endpoint&) const = default;
};

struct route {
  /// An errno value.
  int failure = 0;
  /// The server is this machine.
  bool is_local = false;
  unsigned interface = 0;
  std::string source;
  std::string next_hop;
  /// Zero unless it is below the interface's.
  unsigned mtu = 0;
};

route find_route(const endpoint& server, const endpoint& local);

struct neighbour {
  /// Empty unless it is known.
  std::string mac_address;
  /// The kernel would ask for its address, or check it, the next time that it sent there.
  bool awaits_use = true;
  /// Someone else maintains the entry. To use or probe it would undo that.
  bool is_fixed = false;
};

neighbour find_neighbour(const route& way);
/// Makes the kernel act as if it had sent to the next hop.
void use_neighbour(const route& way);
/// Makes the kernel ask the next hop at once, at the address that it has for it.
void probe_neighbour(const route& way);
/// Draws an answer from the next hop, and leaves its entry alone.
void ping_neighbour(const route& way);

/// The interface on which the bridge last heard from that address, or zero.
unsigned find_bridge_port(unsigned bridge, const std::string& mac_address);

}  // namespace cowrk::xdp
