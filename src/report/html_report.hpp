#pragma once

#include "metrics/comparison.hpp"
#include "report/sweep.hpp"

namespace cowrk::report {

/// What one result file holds.
struct titled_runs {
  /// May be empty if it is the only one.
  std::string title;
  metrics::run_span runs;
};

/// One page that needs no network. Whatever came from a user or a server is escaped.
std::string format_html(const std::vector<titled_runs>& sets, const metrics::comparison& compared = {});

}  // namespace cowrk::report
