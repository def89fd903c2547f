#pragma once

#include <span>

#include "metrics/recorder.hpp"

namespace cowrk::metrics {

/// What only all threads together can decide, once they have ended.
struct run_end {
  /// The waits that have now entered the threads' latency.
  histogram long_waits;
  duration outage{};
};

/// Judges what was still waiting against the responses of the whole run.
run_end judge_run_end(std::span<recorder* const> threads);

}  // namespace cowrk::metrics
