#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// What sets the run's slow requests apart: at most three things, the weightiest first. It reads the requests
/// as they are, so mask their secrets first.
std::vector<metrics::tail_finding> explain_tail(const metrics::run_result& result);

}  // namespace cowrk::analysis
