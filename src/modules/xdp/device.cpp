#include "modules/xdp/device.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>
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

ethtool_drvinfo about_driver(const std::string& name) {
  ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO};
  ask_about(name, SIOCETHTOOL, &about);
  return about;
}

/// The items that follow the answer's header. The kernel may write more of them than it said it had.
template <class Header>
std::string ask_for_list(const std::string& name, const Header& question, std::size_t size) {
  std::string answer(sizeof question + 2 * size, '\0');
  std::memcpy(answer.data(), &question, sizeof question);
  ask_about(name, SIOCETHTOOL, answer.data());
  return answer.substr(sizeof question, size);
}

}  // namespace

std::string driver_of(const std::string& interface) { return about_driver(interface).driver; }

device device::with_index(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(index, name.data()) == nullptr) refuse("find the interface", errno);
  device found{index, name.data(), driver_of(name.data())};
  const sockaddr hardware = ask_about(found.name, SIOCGIFHWADDR).ifr_hwaddr;
  if (hardware.sa_family != ARPHRD_ETHER)
    fail("--executor xdp needs an Ethernet interface, and {} is none; use --executor uring", found.name);
  found.mtu = static_cast<unsigned>(ask_about(found.name, SIOCGIFMTU).ifr_mtu);
  ethtool_channels& channels = found.channels;
  channels.cmd = ETHTOOL_GCHANNELS;
  ask_about(found.name, SIOCETHTOOL, &channels);
  found.receive_queues = std::max(channels.rx_count + channels.combined_count, 1U);
  found.send_queues = std::clamp(channels.tx_count + channels.combined_count, 1U, found.receive_queues);
  ethtool_value offloads{.cmd = ETHTOOL_GFLAGS};
  ask_about(found.name, SIOCETHTOOL, &offloads);
  found.merges_segments = (offloads.data & ETH_FLAG_LRO) != 0;
  return found;
}

std::uint64_t device::own_counter(std::string_view wanted) const {
  const std::size_t count = about_driver(name).n_stats;
  std::uint64_t value = 0;
  const std::string names = ask_for_list(
      name, ethtool_gstrings{.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS}, count * ETH_GSTRING_LEN);
  const std::string values = ask_for_list(name, ethtool_stats{.cmd = ETHTOOL_GSTATS}, count * sizeof value);
  for (std::size_t i = 0; i < count; ++i) {
    if (wanted == &names[i * ETH_GSTRING_LEN]) std::memcpy(&value, &values[i * sizeof value], sizeof value);
  }
  return value;
}

void device::await_carrier() const {
  for (int tries = 0; (ask_about(name, SIOCGIFFLAGS).ifr_flags & IFF_RUNNING) == 0; ++tries) {
    if (tries == 1500) fail("--executor xdp: {} has had no carrier for 15s; check the link", name);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace cowrk::xdp
