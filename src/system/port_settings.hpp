#pragma once

#include <bitset>
#include <cstdint>
#include <fstream>

namespace cowrk {

/// What this machine's settings say of its local ports. It is all in the header, since a module uses it too.
struct port_settings {
  static constexpr unsigned first_unprivileged = 1024;

  /// The range from which the kernel chooses for a new socket.
  std::bitset<65536> ephemeral;
  /// Those that are kept for programs that have yet to start.
  std::bitset<65536> reserved;

  static port_settings read() {
    port_settings ports;
    unsigned first = first_unprivileged;
    unsigned last = UINT16_MAX;
    std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
    for (unsigned port = first; port <= last; ++port) ports.ephemeral.set(port);
    // They are listed like "8080,9000-9100".
    std::ifstream list("/proc/sys/net/ipv4/ip_local_reserved_ports");
    for (; list >> first; list.ignore()) {
      last = first;
      if (list.peek() == '-') list.ignore() >> last;
      for (unsigned port = first; port <= last; ++port) ports.reserved.set(port);
    }
    return ports;
  }
};

}  // namespace cowrk
