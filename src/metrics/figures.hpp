#pragma once

#include <span>

#include "metrics/statistic.hpp"
#include "text/units.hpp"

// The table of figures. Checks, --abort-if, `compare`, the search and the exports all read it, so that they
// cannot disagree. A new figure is one line in figures.cpp.
namespace cowrk::metrics {

/// The figure `rps`, which unlike wrk's rate leaves out the redirects that were followed.
double answer_rate(const run_result& run);

/// What a figure is of.
struct figure_subject {
  // NOLINTNEXTLINE(google-explicit-constructor): a run is the usual subject.
  figure_subject(const run_result& whole) : run(whole), part(whole) {}
  figure_subject(const run_result& whole, const tally& of, std::string_view check_name = {})
      : run(whole), part(of), check(check_name) {}

  const run_result& run;
  /// The run itself, or a step, a target, a transaction or a scenario's metric.
  const tally& part;
  /// For a scenario's checks: the one that is meant, or nothing for all.
  std::string_view check;
};

struct figure;

/// One line of the table.
struct figure_kind {
  enum class unit : std::uint8_t { rate, count, share, of_metric };
  enum class direction : std::uint8_t { lower, higher };
  enum trait : std::uint8_t {
    /// It can be asked for as a share, beside its own unit.
    has_share = 1,
    /// It says little while most arrivals are undecided.
    of_outcomes = 2,
    /// An outage counts against its share.
    bound_by_outage = 4,
    /// The updates of a run in progress hold it.
    live = 8,
    of_transactions = 16,
    /// Its share stands for all that can go wrong, so failed connects and stray errors count against it too.
    bounds_errors = 32,
  };

  /// What a formula gives: so many, out of `whole`.
  struct reading {
    double amount;
    std::uint64_t whole;
  };

  /// As a check writes it, and for a stream's rate also its place in the result file. Empty if the figure's
  /// parameter names it.
  std::string_view name;
  std::string_view title;
  unit measured_in;
  direction better;
  unsigned traits;
  /// Nothing if there is no data.
  std::optional<reading> (*formula)(const figure& wanted, const figure_subject& of);

  // Only for a stream's rate.
  std::uint64_t tally::* counter = nullptr;
  /// Of that counter in the result file, in the same group.
  std::string_view count_key;
  bool run_facts::* asked_for = nullptr;

  [[nodiscard]] bool has(trait wanted) const { return (traits & wanted) != 0; }
  /// For a stream's rate: whether the run has some, or set out to measure it.
  [[nodiscard]] bool is_in(const run_result& run) const { return run.*counter > 0 || run.facts.*asked_for; }
};

struct measurement {
  /// Microseconds, a rate per second, a count or a fraction.
  double value;
  /// How many arrivals, checks or events it rests on.
  std::uint64_t samples;

  /// What can go wrong without showing in the outcomes.
  enum class trouble : std::uint8_t { none, outage, failed_connects, stray_errors };

  /// The value, made worse by the gravest of those.
  double worst = value;
  trouble worsened_by = trouble::none;
};

/// A kind of figure, with its parameters.
struct figure {
  const figure_kind* kind;
  bool is_share = false;
  /// For a figure of a metric.
  metrics::statistic statistic;
  /// HTTP's or gRPC's.
  status_range statuses;

  [[nodiscard]] std::optional<measurement> measure(const figure_subject& of) const;
  /// Zero if there is no data.
  [[nodiscard]] double value_of(const figure_subject& of) const;
  [[nodiscard]] std::string show(double value) const;

  [[nodiscard]] figure as_share() const { return {kind, true, statistic, statuses}; }
  /// A figure of a good status counts only good arrivals. This counts all that ended with that status.
  [[nodiscard]] figure of_any_outcome() const;

  [[nodiscard]] bool is_rate() const { return !is_share && kind->measured_in == figure_kind::unit::rate; }
  [[nodiscard]] bool is_statistic() const { return kind->measured_in == figure_kind::unit::of_metric; }
  [[nodiscard]] bool is_time() const { return is_statistic() && statistic.source->is_time(); }
  [[nodiscard]] bool higher_is_better() const { return kind->better == figure_kind::direction::higher; }
};

/// The figure with that name in lower case, such as "errors", "5xx" or "connect.p99". Throws a setup_error
/// for a percentile past 100.
std::optional<figure> find_figure(std::string_view name, metric_table table = all_metrics());
/// For a name that the table is known to have.
figure figure_named(std::string_view name);
figure figure_of(const statistic& wanted);

/// The counters of streams that are also given for each second.
std::span<const figure_kind> stream_rates();

/// The outcomes as they would be if the run ended now, less the undecided. For a whole run, its outcomes.
outcome_counts outcomes_so_far(const tally& of);
/// The figure `errors`: the bad arrivals, and the errors that belong to none.
std::uint64_t error_count(const tally& of);

}  // namespace cowrk::metrics
