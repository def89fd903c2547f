#include "modules/xdp/device.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <thread>

#include "modules/xdp/refusal.hpp"
#include "system/descriptor.hpp"

namespace cowrk::xdp {
namespace {

/// What the kernel cannot answer stays zero.
ifreq ask_about(const std::string& name, unsigned long question, void* data = nullptr) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(data);
  const descriptor any(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ioctl(any.get(), question, &request);
  return request;
}

}  // namespace

device device::with_index(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(index, name.data()) == nullptr) refuse("find the interface", errno);
  device found{index, name.data()};
  const sockaddr hardware = ask_about(found.name, SIOCGIFHWADDR).ifr_hwaddr;
  if (hardware.sa_family != ARPHRD_ETHER)
    fail("--executor xdp needs an Ethernet interface, and {} is none; use --executor uring", found.name);
  found.mac_address.assign(hardware.sa_data, 6);
  found.mtu = static_cast<unsigned>(ask_about(found.name, SIOCGIFMTU).ifr_mtu);
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ask_about(found.name, SIOCETHTOOL, &channels);
  found.receive_queues = std::max(channels.rx_count + channels.combined_count, 1U);
  found.send_queues = std::clamp(channels.tx_count + channels.combined_count, 1U, found.receive_queues);
  ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO};
  ask_about(found.name, SIOCETHTOOL, &about);
  found.is_veth = std::string_view(about.driver) == "veth";
  return found;
}

void device::await_carrier() const {
  for (int tries = 0; (ask_about(name, SIOCGIFFLAGS).ifr_flags & IFF_RUNNING) == 0; ++tries) {
    if (tries == 1500) fail("--executor xdp: {} has had no carrier for 15s; check the link", name);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace cowrk::xdp
