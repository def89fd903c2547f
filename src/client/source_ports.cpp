#include "client/source_ports.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "system/port_settings.hpp"

namespace cowrk::client {
namespace {

/// Shuffled, so that a process does not start with the ports that the last one has given up.
std::vector<std::uint16_t> usable_ports() {
  const port_settings settings = port_settings::read();
  std::vector<std::uint16_t> ports;
  for (unsigned port = 1; port <= UINT16_MAX; ++port) {
    if (settings.ephemeral[port] && !settings.reserved[port])
      ports.push_back(static_cast<std::uint16_t>(port));
  }
  std::shuffle(ports.begin(), ports.end(), std::minstd_rand(std::random_device()()));
  return ports;
}

template <class Item>
Item take_first(std::deque<Item>& queue) {
  const Item first = queue.front();
  queue.pop_front();
  return first;
}

}  // namespace

source_ports& source_ports::of(const net::address& local, metrics::shard_id shard) {
  static const std::vector<std::uint16_t> ports = usable_ports();
  static std::mutex guard;
  static std::map<std::string, source_ports> by_address;
  const std::string bytes(reinterpret_cast<const char*>(local.get()), local.size);
  const std::lock_guard lock(guard);
  return by_address.try_emplace(bytes, ports, shard).first->second;
}

source_ports::source_ports(const std::vector<std::uint16_t>& ports, metrics::shard_id shard) {
  for (const std::uint16_t port : ports)
    (port % shard.count == shard.index - 1 ? free_ : of_other_shards_).push_back(port);
}

std::uint16_t source_ports::take(time_point now) {
  const std::lock_guard lock(guard_);
  if (!free_.empty()) return take_first(free_);
  if (!resting_.empty() && resting_.front().until <= now) return take_first(resting_).number;
  return of_other_shards_.empty() ? 0 : take_first(of_other_shards_);
}

void source_ports::give_back(std::uint16_t port) {
  const std::lock_guard lock(guard_);
  free_.push_back(port);
}

void source_ports::give_up(std::uint16_t port, time_point until) {
  const std::lock_guard lock(guard_);
  resting_.push_back({port, until});
}

}  // namespace cowrk::client
