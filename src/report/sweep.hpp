#pragma once

#include <functional>
#include <span>

#include "metrics/run_result.hpp"
#include "report/format.hpp"

namespace cowrk::report {

using run_span = std::span<const metrics::run_result>;
using run_figure = std::function<double(const metrics::run_result&)>;

/// The repeats of one variant.
struct variant_runs {
  metrics::named_values variant;
  std::vector<const metrics::run_result*> runs;

  [[nodiscard]] std::vector<double> values(const run_figure& figure) const;
  /// Whether every repeat recorded a latency.
  [[nodiscard]] bool has_latency() const;
};

/// In the order of their first runs.
std::vector<variant_runs> group_by_variant(run_span runs);

inline bool is_sweep(run_span runs) { return runs.size() > 1 || !runs.front().variant.empty(); }

/// "connections=10 executor=epoll"
std::string label_of(const metrics::named_values& variant);

/// A latency percentile, in microseconds.
run_figure percentile_figure(double percent);

table sweep_table(run_span runs);
/// How to read that table.
std::string sweep_legend(run_span runs);
std::string format_sweep(run_span runs);

/// A variant's check passes if it did in every repeat.
std::vector<metrics::check_verdict> sweep_verdicts(run_span runs);
/// Each kind of warning once, with the variants that had it.
std::vector<std::string> sweep_warnings(run_span runs);

std::string sweep_csv_header(const metrics::run_result& first);
/// The row of the last of `runs`.
std::string sweep_csv_row(run_span runs);

}  // namespace cowrk::report
