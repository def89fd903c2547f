#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "core/clock.hpp"
#include "metrics/run_result.hpp"
#include "net/address.hpp"

namespace cowrk::client {

/// The ports from which datagrams are sent. Only its port tells which request a reply belongs to, and the
/// kernel may hand out a port that has just been closed. So cowrk chooses them itself.
class source_ports {
 public:
  /// Those of a local address. All threads and runs of the process share them.
  static source_ports& of(const net::address& local, metrics::shard_id shard);

  source_ports(const std::vector<std::uint16_t>& ports, metrics::shard_id shard);

  /// Zero if none is free. A port that was given up is taken again only when the shard has no other.
  std::uint16_t take(time_point now);
  /// For a port to which no reply is owed.
  void give_back(std::uint16_t port);
  /// For one that a reply may still come to, or that somebody else holds. It is not taken before `until`.
  void give_up(std::uint16_t port, time_point until);

 private:
  struct resting_port {
    std::uint16_t number;
    time_point until;
  };

  std::mutex guard_;
  std::deque<std::uint16_t> free_;
  std::deque<resting_port> resting_;
  /// Shards on one machine cannot see each other's resting ports, so these are the last resort.
  std::deque<std::uint16_t> of_other_shards_;
};

}  // namespace cowrk::client
