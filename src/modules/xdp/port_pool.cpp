#include "modules/xdp/port_pool.hpp"

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include "system/port_settings.hpp"

namespace cowrk::xdp {

kernel_ports kernel_ports::read() {
  const port_settings settings = port_settings::read();
  kernel_ports ports{settings.ephemeral};
  std::bitset<65536> taken = settings.reserved;
  for (const char* table : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream sockets(table);
    for (std::string line; std::getline(sockets, line);) {
      // A line starts like "12: 0100007F:1F90".
      const std::size_t colon = line.find(':', line.find(':') + 1);
      if (colon != std::string::npos) taken.set(std::stoul(line.substr(colon + 1, 4), nullptr, 16));
    }
  }
  for (unsigned port = port_settings::first_unprivileged; port <= UINT16_MAX; ++port) {
    if (!taken[port])
      (ports.ephemeral[port] ? ports.shared : ports.own).push_back(static_cast<std::uint16_t>(port));
  }
  return ports;
}

port_pool::supply::supply(std::span<const std::uint16_t> ports) : list(ports) {
  // A run that was killed has left the server with connections from the ports that it started at.
  static thread_local std::minstd_rand random(std::random_device{}());
  start = random();
}

std::uint16_t port_pool::supply::take() {
  if (used < list.size()) return list[(start + used++) % list.size()];
  if (returned.empty()) return 0;
  const std::uint16_t port = returned.front();
  returned.pop_front();
  return port;
}

port_pool::port_pool(const kernel_ports& kernel, std::span<std::uint8_t> owners)
    : kernel_(kernel), owners_(owners), own_(kernel.own), shared_(kernel.shared) {
  std::fill(owners.begin(), owners.end(), 0);
}

std::uint16_t port_pool::take(std::uint8_t thread) {
  const std::lock_guard lock(guard_);
  std::uint16_t port = own_.take();
  if (port == 0) port = shared_.take();
  if (port != 0) owners_[port] = thread;
  return port;
}

void port_pool::give_back(std::uint16_t port) {
  const std::lock_guard lock(guard_);
  (kernel_.ephemeral[port] ? shared_ : own_).returned.push_back(port);
  owners_[port] = 0;
}

}  // namespace cowrk::xdp
