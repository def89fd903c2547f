#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

enum class steadiness : std::uint8_t {
  steady,
  queue_grows,
  /// The answers took so much of the run that the load was still building up at its end.
  too_short,
};

/// How a paced run stood at its end, by its intervals. `poisson` is whether its arrivals came at random.
steadiness steadiness_of(const metrics::run_result& result, bool poisson);

}  // namespace cowrk::analysis
