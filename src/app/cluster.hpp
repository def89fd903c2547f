#pragma once

#include <optional>
#include <vector>

#include "engine/run.hpp"

namespace cowrk::app {

/// The processes that share one load test. This class is the usual case, a process on its own.
/// Every process makes the same calls in the same order, from its main thread.
class cluster {
 public:
  virtual ~cluster() = default;

  /// This process's part, if the cluster decides it.
  [[nodiscard]] virtual std::optional<metrics::shard_id> shard() const { return std::nullopt; }
  /// Whether this process prints and writes the results.
  [[nodiscard]] virtual bool leads() const { return true; }

  /// Returns when every process is ready to start. Throws a setup_error if one has failed.
  virtual void await_start() {}
  /// Hands in an interval, if one is given. Returns, to the leader, those that every process has handed in.
  virtual std::vector<metrics::interval> exchange(const metrics::interval* ended) {
    return ended != nullptr ? std::vector{*ended} : std::vector<metrics::interval>{};
  }
  /// The same for the updates of a run in progress.
  virtual std::vector<metrics::run_result> exchange_updates(const metrics::run_result* latest) {
    return latest != nullptr ? std::vector{*latest} : std::vector<metrics::run_result>{};
  }
  /// Whether another process has asked for the run to end early.
  [[nodiscard]] virtual bool stop_requested() const { return false; }
  /// Gives every process the whole run's outcome. The leader's `exchange` then gives the last intervals.
  virtual engine::run_outcome combine(engine::run_outcome own) { return own; }
};

}  // namespace cowrk::app
