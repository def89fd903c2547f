#pragma once

#include <string>

namespace cowrk::xdp {

/// A network interface, as the kernel describes it.
struct device {
  unsigned index = 0;
  std::string name;
  std::string mac_address;
  unsigned mtu = 0;
  unsigned receive_queues = 1;
  unsigned send_queues = 1;
  bool is_veth = false;

  /// Throws a setup_error unless it is Ethernet.
  static device with_index(unsigned index);
  /// Many drivers take the link down to attach a program, or to bind a socket without copying.
  void await_carrier() const;
};

}  // namespace cowrk::xdp
