#pragma once

#include "report/charts.hpp"

// Latency against throughput, with the knee.
namespace cowrk::report {

/// What was measured under one load.
struct load_level {
  double throughput = 0;
  double p50_us = 0;
  double p99_us = 0;
  /// Such as "connections=64". It may be empty.
  std::string label;
};

chart load_chart();
/// Adds lines for the p50 and the p99, and marks the knee. The levels must be in order of their load, or
/// else `has_order` false. `name` may be empty.
void add_load_curve(chart& drawing, const std::string& name, std::vector<load_level> levels,
                    bool has_order = true);

/// Of a run with stages, up to its heaviest load.
chart load_chart(const metrics::run_result& run);

}  // namespace cowrk::report
