#pragma once

#include <string>

#include "engine/workload.hpp"
#include "metrics/recorder.hpp"
#include "system/interrupt.hpp"

namespace cowrk::engine {

/// Follows a run from the main thread. An exception from any of these ends the run as a failure.
class run_observer {
 public:
  virtual ~run_observer() = default;

  /// Everything is set up and connected; the clock starts when this returns.
  virtual void before_start(const plan& /*run*/) {}
  /// Asked after that: the clock does not start before this.
  [[nodiscard]] virtual time_point earliest_start() const { return {}; }
  /// What the last update period has added: counts, latencies, bytes and checks. Targets are among its steps.
  virtual void on_update(const metrics::run_result& /*latest*/) {}
  virtual void on_interval(const metrics::interval& /*ended*/) {}
  /// A few times a second. `elapsed` includes the warm-up.
  virtual void on_tick(duration /*elapsed*/) {}
  /// What the server has used since the last call. The first one comes when the counted time begins.
  virtual metrics::server_use take_server_use() { return {}; }
  /// Whether to end the run early, as after a signal.
  virtual bool wants_stop() { return interrupted; }
};

struct run_outcome {
  metrics::run_result result;
  /// Why the run was cut short; empty if it was not. The result then holds what was measured until then.
  std::string failure;
};

/// Runs the plan. Its executor must not be `automatic`. Throws a setup_error if no load was sent.
run_outcome run(const plan& what, workload& work, run_observer& observer);

}  // namespace cowrk::engine
