#pragma once

#include <functional>
#include <span>

#include "metrics/run_result.hpp"

// The runs of a sweep, grouped by variant.
namespace cowrk::metrics {

using run_span = std::span<const run_result>;
using run_figure = std::function<double(const run_result&)>;

/// The repeats of one variant.
struct variant_runs {
  named_values variant;
  std::vector<const run_result*> runs;

  [[nodiscard]] std::vector<double> values(const run_figure& figure) const;
  /// Whether every repeat recorded a latency.
  [[nodiscard]] bool has_latency() const;
  /// The repeats added up, as if they were one long run.
  [[nodiscard]] run_result total() const;
};

/// In the order of their first runs.
std::vector<variant_runs> group_by_variant(run_span runs);

/// Null unless the runs are the old and the new build of `versus`.
inline const duel* duel_of(run_span runs) {
  const std::optional<duel>& found = runs.back().versus;
  return found ? &*found : nullptr;
}

inline bool is_sweep(run_span runs) {
  return duel_of(runs) == nullptr && (runs.size() > 1 || !runs.front().variant.empty());
}

/// "connections=10 executor=epoll"
std::string label_of(const named_values& variant);

/// That figure of a model, in each of the runs that measured it.
std::vector<double> measured_speeds(const variant_runs& group, const speed_figure& figure);

/// A latency percentile, in microseconds.
run_figure percentile_figure(double percent);

}  // namespace cowrk::metrics
