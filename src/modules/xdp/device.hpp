#pragma once

#include <linux/ethtool.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace cowrk::xdp {

/// A network interface, as the kernel describes it.
struct device {
  unsigned index = 0;
  std::string name;
  std::string driver;
  unsigned mtu = 0;
  unsigned receive_queues = 1;
  unsigned send_queues = 1;
  ethtool_channels channels{};
  /// Large receive offload is on.
  bool merges_segments = false;

  /// Throws a setup_error unless it is Ethernet.
  static device with_index(unsigned index);
  /// Many drivers take the link down to attach a program, or to bind a socket without copying.
  void await_carrier() const;
  [[nodiscard]] bool is_veth() const { return driver == "veth"; }
  /// A line of `ethtool -S`, or zero if the driver has none of that name.
  [[nodiscard]] std::uint64_t own_counter(std::string_view wanted) const;
};

std::string driver_of(const std::string& interface);

}  // namespace cowrk::xdp
