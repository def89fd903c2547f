#pragma once

#include "engine/run.hpp"

namespace cowrk::engine {

/// Joins the threads' slices into intervals and updates, for the observer and for the result.
class slice_joiner {
 public:
  slice_joiner(const plan& what, run_observer& observer);

  void add(const metrics::slice& latest);
  /// The last interval also holds the waits that the end of the run put into the latency.
  void finish(const metrics::histogram& long_waits);
  /// Gives the result, and its steps and targets, their intervals.
  void complete(metrics::run_result& result);

 private:
  void add_to_update(const metrics::slice& latest);
  void end_interval();
  void end_update();

  run_observer& observer_;
  std::int64_t slices_per_interval_;
  std::int64_t slices_per_update_;
  std::int64_t slices_ = 0;

  metrics::timeline timeline_;
  /// Its latency is in `interval_latency_` until it ends.
  metrics::interval interval_;
  metrics::histogram interval_latency_;

  double update_width_s_;
  double update_start_s_ = 0;
  metrics::run_result update_;
  std::map<std::string, metrics::step> update_steps_;
  std::map<std::string, metrics::timeline> step_timelines_;
};

}  // namespace cowrk::engine
