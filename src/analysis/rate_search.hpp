#pragma once

#include <functional>
#include <optional>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// Judges one paced run whose checks have been applied. It passes if they do, it achieved its rate,
/// and it was steady at its end. `poisson` is whether its arrivals came at random.
metrics::probe judge_probe(double rate, const metrics::run_result& result, std::uint64_t users,
                           bool poisson = false);

/// Runs a probe at a rate. Returns nothing to stop the search.
using probe_runner = std::function<std::optional<metrics::probe>(double rate)>;

/// Finds the highest rate that passes twice, to within 2%, and no lower than `lowest`.
metrics::rate_search search_rate(double first, double lowest, const probe_runner& run_probe);

}  // namespace cowrk::analysis
