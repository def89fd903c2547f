#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/options.hpp"
#include "engine/partition.hpp"
#include "metrics/run_result.hpp"
#include "wire/fields.hpp"

namespace cowrk::engine {

/// A linear ramp from the previous rate to `rate`.
struct stage {
  duration length{};
  double rate = 0;
};

/// Everything that decides a run, as a plain value. Counts and rates are totals over all shards.
struct plan : client::options {
  net::url url;
  /// As typed, with any password masked.
  std::string shown_url;

  std::uint64_t threads = 2;
  std::uint64_t connections = 10;
  /// Empty if only `requests` ends the run.
  std::optional<duration> length = std::chrono::seconds(10);
  std::optional<std::uint64_t> requests;
  /// How much longer the load may go on, `length` at a time, while the workload has too little to report.
  duration overtime{};
  duration warmup{};
  duration interval = std::chrono::seconds(1);
  /// How often the figures of a run in progress are brought up to date, at least.
  duration update_period = std::chrono::seconds(1);
  /// How long after the end the requests that are in flight may still be answered, and counted.
  duration drain{};
  /// After that, wait for the responses still on their way, without counting them.
  bool lets_server_settle = false;
  /// Then listen for WebSocket messages or datagrams that answer no request.
  bool listens_for_surplus = true;
  metrics::shard_id shard;

  double rate = 0;
  std::vector<stage> stages;
  /// For a replay, in place of a rate: when each request is due, in seconds and in order.
  std::shared_ptr<const std::vector<double>> arrival_times;
  /// For --users: the stages' rates are numbers of users. `connections` is the highest.
  std::vector<stage> user_stages;
  bool poisson = false;
  std::uint64_t seed = 1;
  double connect_rate = 0;

  std::string method = "GET";
  /// The user's own headers, for every origin.
  wire::field_list fields;
  /// Null if there is none. Copies of the plan share it.
  std::shared_ptr<const std::string> body;
  std::size_t message_size = 512;
  bool follows_redirects = false;

  std::size_t pipeline = 1;
  std::size_t streams = 1;
  bool wrk_correction = false;

  /// Whether some scenario has users or a rate of its own. Those users are among `connections`.
  bool has_own_loads = false;
  /// Whether one of those has a rate.
  bool has_own_rates = false;
  /// Whether some users go without a rate beside those.
  bool has_own_closed_loops = false;

  std::vector<int> pin;
  /// Whether the run has checks, which a script must not get around by ending the process.
  bool is_gated = false;
  /// How often cowrk has started the server. A new one knows nothing of an earlier set-up.
  std::uint64_t server_starts = 0;
  /// Whether it is one of many short runs that stand for a long one.
  bool is_slice = false;
  /// Whether a Lua script goes on where the last slice has left it, for as long as the server is the same.
  bool resumes_script = false;
  /// How many values of {{seq}}, and so rows of data, the earlier slices have used.
  std::uint64_t numbers_before = 0;
  /// No request with a higher lot could get into the sample of the earlier slices.
  metrics::request_sample::lot highest_lot = metrics::request_sample::any_lot;

  [[nodiscard]] bool paced() const { return rate > 0 || !stages.empty() || arrival_times; }
  /// The same requests and connections, but for one user in a closed loop, with no limit on requests.
  [[nodiscard]] plan for_one_user() const;
  /// Whether the body is JSON, and no header gives it a type.
  [[nodiscard]] bool has_untyped_json() const;
  /// The fields of a request to `where`: Host, the user's own, and the URL's credentials.
  [[nodiscard]] wire::field_list fields_for(const net::url& where) const;
};

inline partition partition_of(metrics::shard_id shard) { return {shard.index - 1, shard.count}; }

/// This process's connections and threads. No thread is left without a connection.
inline std::uint64_t local_connections(const plan& run) {
  return partition_of(run.shard).share_of(run.connections);
}
inline std::uint64_t local_threads(const plan& run) { return std::min(run.threads, local_connections(run)); }

}  // namespace cowrk::engine
