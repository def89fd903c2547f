#pragma once

#include <string>
#include <vector>

#include "metrics/figures.hpp"

namespace cowrk::analysis {

/// In front of the name of a metric of Server-Timing.
inline constexpr std::string_view server_timing_prefix = "server_timing.";

/// One condition of --check or --abort-if, such as "browse.p99<50ms".
struct check {
  std::string text;
  /// A step, a target, a group, a transaction, or a scenario's metric or check; empty for the whole run.
  std::string subject;
  metrics::figure figure = metrics::figure_of({});
  /// In "connect.p99", say: a step with this name is meant, if there is one, and not the timing.
  std::string namesake;
  std::string comparison;
  /// Microseconds, a rate per second, a count or a fraction, depending on the figure.
  double bound = 0;
  /// The bound if the subject turns out to be a scenario's own metric, and whether it can be nothing else.
  std::optional<double> plain_bound;
  bool is_only_plain = false;
  /// The bound, if it is a time without a unit. It could mean seconds or milliseconds, so it never holds.
  std::string bare_time;
  metrics::check_source source = metrics::check_source::user;

  /// Whether it is true from some value upwards.
  [[nodiscard]] bool is_floor() const {
    return comparison.starts_with('>') || (comparison == "=" && bound > 0);
  }
  [[nodiscard]] bool is_of(std::string_view figure_name) const { return figure.kind->name == figure_name; }
  [[nodiscard]] bool holds_for(double value) const;
  /// Whether the updates of a run in progress hold its figure.
  [[nodiscard]] bool is_known_live() const;
};

/// A check of the figure that `text` names, such as "browse.p99", with no condition. Throws a setup_error.
check parse_figure(std::string_view text);

/// Parses conditions that commas separate. Throws a setup_error that shows the right form.
std::vector<check> parse_checks(std::string_view text, metrics::metric_table table = metrics::all_metrics());

}  // namespace cowrk::analysis
