#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// A socket of this machine that takes connections or datagrams from anyone.
struct listening_socket {
  /// The bytes of the IP address that it is bound to.
  std::string address;
  std::string inode;
};

/// Those on that port. `table` is "tcp", "tcp6", "udp" or "udp6".
std::vector<listening_socket> listening_sockets(std::string_view table, std::uint16_t port);

}  // namespace cowrk
