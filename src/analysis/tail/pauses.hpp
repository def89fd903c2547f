#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// The silences that slow requests would not make by happening to coincide. They are in order.
std::vector<metrics::silence> find_pauses(const metrics::run_result& result);

/// Pauses that seem to have one cause.
struct pause_series {
  std::vector<metrics::silence> pauses;
  /// The median.
  double length_s = 0;
  std::optional<double> period_s;
};

/// Those that recur with a period, or else the longest. `pauses` must be in order, and not empty.
pause_series main_series(const std::vector<metrics::silence>& pauses);

}  // namespace cowrk::analysis
