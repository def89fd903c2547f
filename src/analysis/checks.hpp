#pragma once

#include <string>
#include <vector>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// One condition of --check, such as "browse.p99<50ms".
struct check {
  enum class metric : std::uint8_t { percentile, mean, rps, error_count, error_share, passed_checks };

  std::string text;
  /// A step, a target or a scenario's check; empty for the whole run.
  std::string subject;
  metric figure = metric::mean;
  double percent = 0;
  std::string comparison;
  /// In microseconds, a second, a count or a fraction, as the metric has it.
  double bound = 0;
};

/// Parses conditions that commas separate. Throws a setup_error that shows the right form.
std::vector<check> parse_checks(std::string_view text);

/// A check that has no data fails.
std::vector<metrics::check_verdict> apply_checks(const std::vector<check>& checks,
                                                 const metrics::run_result& result);

}  // namespace cowrk::analysis
