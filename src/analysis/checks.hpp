#pragma once

#include "analysis/check.hpp"

// Holds a result to checks. docs/checks.md has the rules.
namespace cowrk::analysis {

/// What one condition finds in a result, before any text is made of it.
struct finding {
  /// With the bound, and the figure, that its subject calls for.
  check wanted;
  /// Null if the result lacks the subject. Then `problem` says how.
  const metrics::tally* part = nullptr;
  std::string problem;
  std::optional<metrics::measurement> measured;
  bool is_own_metric = false;

  [[nodiscard]] std::string shown_value() const;
};

finding look_up(check wanted, const metrics::run_result& result);
/// Whether the condition is true of the figure as it was measured. A shard's rate stands for the whole run's.
bool is_true(const finding& found, const metrics::run_result& result);

/// Just those checks. One that has no data fails.
std::vector<metrics::check_verdict> apply_checks(const std::vector<check>& checks,
                                                 const metrics::run_result& result);

/// The checks, and after them those that they imply for that result. No checks imply none.
std::vector<check> with_implied(std::vector<check> checks, const metrics::run_result& result);

}  // namespace cowrk::analysis
