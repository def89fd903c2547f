#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::report {

/// Prometheus's text format. `totals` must only ever grow, and has its targets among its steps.
std::string format_prometheus(const metrics::run_result& totals, double active_users);

}  // namespace cowrk::report
