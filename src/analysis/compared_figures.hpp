#pragma once

#include <functional>

#include "analysis/figure_change.hpp"
#include "metrics/repeats.hpp"
#include "metrics/statistic.hpp"

// What `compare` looks at in the old and the new runs of one variant.
namespace cowrk::analysis {

struct compared_figure {
  /// Such as "p99", or "step login: p99".
  std::string name;
  figure_values values;
  std::function<std::string(double)> show;
  /// Whether --max-regression applies to it.
  bool gated = true;
};

struct compared_figures {
  std::vector<compared_figure> totals;
  /// Those of each step, target and scenario check.
  std::vector<compared_figure> parts;
  /// What the new runs lack, in words. No figure can make up for it.
  std::vector<std::string> losses;
  /// The steps, targets and checks that only the new runs have.
  std::vector<std::string> additions;
};

compared_figures gather_figures(const metrics::variant_runs& before, const metrics::variant_runs& after,
                                metrics::metric_table table);

}  // namespace cowrk::analysis
