#pragma once

#include <deque>

#include "metrics/run_result.hpp"

namespace cowrk::metrics {

/// What one thread saw during a short stretch of the run.
struct slice : tally {
  /// Microseconds, and how many requests took them.
  using weighted_latency = std::pair<std::uint32_t, std::uint32_t>;

  /// A step's latencies are only listed: copying a histogram for each step would hold the worker up.
  struct step_part {
    std::string name;
    tally counts;
    std::deque<weighted_latency> latencies_us;
  };

  double start_s = 0;
  double end_s = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  double active_user_s = 0;
  /// The main thread adds it, once the threads' slices are joined.
  server_use server;
  /// After a merge, these may hold a name more than once.
  std::deque<step_part> steps;
  std::vector<check_tally> scenario_checks;
  std::vector<step> transactions;
  std::vector<step> own_metrics;
  /// No thread that has a part in it will hand in another.
  bool is_last = true;

  void merge(slice&& other);
};

/// The counts that `now` has gained over `before`, which is brought up to date. Latencies are left out.
tally take_gain(const tally& now, tally& before);

}  // namespace cowrk::metrics
