#pragma once

#include <optional>

#include "metrics/comparison.hpp"
#include "metrics/repeats.hpp"
#include "metrics/statistic.hpp"

namespace cowrk::analysis {

/// Throws a setup_error if the two have no variant in common. `limit` is a fraction.
metrics::comparison compare(metrics::run_span before, metrics::run_span after, std::optional<double> limit,
                            metrics::metric_table table = metrics::all_metrics());

/// Each setting that differs and is not `ignored`, as "name: old vs new".
std::vector<std::string> differing_settings(const metrics::run_result& a, const metrics::run_result& b,
                                            const std::vector<std::string>& ignored = {});

}  // namespace cowrk::analysis
