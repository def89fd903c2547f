#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "engine/partition.hpp"
#include "io/options.hpp"
#include "metrics/run_result.hpp"
#include "net/address.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"
#include "wire/request_text.hpp"

namespace cowrk::engine {

/// A linear ramp from the previous rate to `rate`.
struct stage {
  duration length{};
  double rate = 0;
};

/// How to reach a server, where that is not simply by its URL.
struct network_options {
  std::optional<net::address> unix_socket;
  std::optional<net::host_port> connect_to;
  std::optional<net::url> proxy;
  std::vector<net::address> bind;
  int family = AF_UNSPEC;
  bool all_addresses = false;
  net::tls_options tls;
};

/// Everything that decides a run, as a plain value. Counts and rates are totals over all shards.
struct plan {
  net::url url;
  /// As typed, with any password masked.
  std::string shown_url;

  std::uint64_t threads = 2;
  std::uint64_t connections = 10;
  /// Empty if only `requests` ends the run.
  std::optional<duration> length = std::chrono::seconds(10);
  std::optional<std::uint64_t> requests;
  duration timeout = std::chrono::seconds(2);
  duration warmup{};
  duration interval = std::chrono::seconds(1);
  /// After the end, wait for the responses still on their way, without counting them.
  bool drain = false;
  metrics::shard_id shard;

  double rate = 0;
  std::vector<stage> stages;
  bool poisson = false;
  std::uint64_t seed = 1;
  double connect_rate = 0;

  std::string method = "GET";
  /// The user's own headers, for every origin.
  wire::field_list fields;
  std::optional<std::string> body;
  std::size_t message_size = 512;

  std::size_t pipeline = 1;
  std::uint64_t requests_per_connection = UINT64_MAX;
  bool http2 = false;
  std::size_t streams = 1;
  bool abort_on_timeout = false;
  bool batch_latency = false;
  bool wrk_correction = false;

  network_options network;
  io::executor_options executor;
  std::vector<int> pin;

  [[nodiscard]] bool paced() const { return rate > 0 || !stages.empty(); }
  /// The same requests and connections, but for one user in a closed loop, with no limit on requests.
  [[nodiscard]] plan for_one_user() const;
  /// The request that the flags describe, aimed at `where`.
  [[nodiscard]] wire::request_spec request_to(const net::url& where) const;
};

inline partition partition_of(metrics::shard_id shard) { return {shard.index - 1, shard.count}; }

/// This process's connections and threads. No thread is left without a connection.
inline std::uint64_t local_connections(const plan& run) {
  return partition_of(run.shard).share_of(run.connections);
}
inline std::uint64_t local_threads(const plan& run) { return std::min(run.threads, local_connections(run)); }

}  // namespace cowrk::engine
