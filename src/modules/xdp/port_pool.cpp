#include "modules/xdp/port_pool.hpp"

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

namespace cowrk::xdp {
namespace {

constexpr unsigned first_unprivileged_port = 1024;

}  // namespace

kernel_ports kernel_ports::read() {
  kernel_ports ports;
  for (const char* table : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream sockets(table);
    for (std::string line; std::getline(sockets, line);) {
      // A line starts like "12: 0100007F:1F90".
      const std::size_t colon = line.find(':', line.find(':') + 1);
      if (colon != std::string::npos) ports.taken.set(std::stoul(line.substr(colon + 1, 4), nullptr, 16));
    }
  }
  unsigned first = first_unprivileged_port;
  unsigned last = UINT16_MAX;
  std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
  for (unsigned port = first; port <= last; ++port) ports.ephemeral.set(port);
  // They are listed like "8080,9000-9100", and are kept for programs that have yet to start.
  std::ifstream reserved("/proc/sys/net/ipv4/ip_local_reserved_ports");
  for (; reserved >> first; reserved.ignore()) {
    last = first;
    if (reserved.peek() == '-') reserved.ignore() >> last;
    for (unsigned port = first; port <= last; ++port) ports.taken.set(port);
  }
  return ports;
}

port_pool::port_pool(const kernel_ports& kernel, std::span<std::uint8_t> owners)
    : kernel_(kernel), owners_(owners) {
  std::fill(owners.begin(), owners.end(), 0);
  // A run that was killed has left the server with connections from the ports that it started at.
  constexpr unsigned count = UINT16_MAX + 1 - first_unprivileged_port;
  const unsigned start = std::random_device()() % count;
  for (unsigned i = 0; i < count; ++i) {
    const auto port = static_cast<std::uint16_t>(first_unprivileged_port + (start + i) % count);
    if (!kernel.taken[port]) (kernel.ephemeral[port] ? shared_ : own_).push_back(port);
  }
}

std::uint16_t port_pool::take(std::uint8_t thread) {
  const std::lock_guard lock(guard_);
  std::deque<std::uint16_t>& free = own_.empty() ? shared_ : own_;
  if (free.empty()) return 0;
  const std::uint16_t port = free.front();
  free.pop_front();
  owners_[port] = thread;
  return port;
}

void port_pool::give_back(std::uint16_t port) {
  const std::lock_guard lock(guard_);
  (kernel_.ephemeral[port] ? shared_ : own_).push_back(port);
  owners_[port] = 0;
}

}  // namespace cowrk::xdp
