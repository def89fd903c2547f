#pragma once

#include <string>
#include <vector>

#include "metrics/statistic.hpp"
#include "text/units.hpp"

namespace cowrk::analysis {

/// One condition of --check, such as "browse.p99<50ms".
struct check {
  enum class kind : std::uint8_t {
    statistic,
    rps,
    success_rps,
    errors,
    statuses,
    unfinished,
    unsent,
    passed_checks,
    stream_rate,
    grpc_statuses
  };

  std::string text;
  /// A step, a target or a scenario's check; empty for the whole run.
  std::string subject;
  kind figure = kind::statistic;
  metrics::statistic statistic;
  /// In "connect.p99", say: a step with this name is meant, if there is one, and not the timing.
  std::string namesake;
  status_range statuses;
  /// For a stream's rate.
  std::uint64_t metrics::tally::* counter = nullptr;
  /// Whether a count is judged as a share.
  bool is_share = false;
  std::string comparison;
  /// Microseconds, a rate per second, a count or a fraction, depending on the figure.
  double bound = 0;
  /// The bound if the subject turns out to be a scenario's own metric, and whether it can be nothing else.
  std::optional<double> plain_bound;
  bool is_only_plain = false;

  [[nodiscard]] bool is_rate() const {
    return figure == kind::rps || figure == kind::success_rps || (figure == kind::stream_rate && !is_share);
  }
  [[nodiscard]] bool is_of_streams() const {
    return figure == kind::stream_rate ||
           (figure == kind::statistic && statistic.source->has(metrics::metric::of_streams));
  }
  /// Whether the updates of a run in progress hold its figure.
  [[nodiscard]] bool is_known_live() const;
};

/// Parses conditions that commas separate. Throws a setup_error that shows the right form.
std::vector<check> parse_checks(std::string_view text, metrics::metric_table table = metrics::all_metrics());

/// A check that has no data fails.
std::vector<metrics::check_verdict> apply_checks(const std::vector<check>& checks,
                                                 const metrics::run_result& result);

}  // namespace cowrk::analysis
