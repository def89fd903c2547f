#pragma once

#include <string>

#include "io/operation.hpp"

// The kernel's routes, neighbours and counters. An address is its 4 or 16 bytes.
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
  enum class state : std::uint8_t { unknown, being_asked, failed, known };

  state is = state::unknown;
  std::string mac_address;
};

neighbour find_neighbour(const route& way);
/// Makes the kernel ask for the next hop's address, as it would before sending there.
void ask_for_neighbour(const route& way);

/// The frames that the interface had no room for before any program saw them. A veth counts those at its
/// other end.
std::uint64_t frames_missed_by(unsigned interface, bool is_veth);

}  // namespace cowrk::xdp
