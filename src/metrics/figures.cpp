#include "metrics/figures.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "core/assert.hpp"
#include "core/errors.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::metrics {
namespace {

using figure_reading = std::optional<figure_kind::reading>;

figure_reading out_of(std::uint64_t count, std::uint64_t whole) {
  return whole > 0 ? figure_reading({static_cast<double>(count), whole}) : std::nullopt;
}

figure_reading out_of_decided(std::uint64_t count, const tally& of) {
  return out_of(count, outcomes_so_far(of).decided());
}

/// Whether anything has ended or come. If not, a count of zero must not pass a check.
bool has_news(const tally& of) { return of.has_answers() || of.errors.total() + of.events > 0; }

figure_reading read_answers(const figure& /*wanted*/, const figure_subject& of) {
  const request_counts& requests = of.part.requests;
  return out_of(requests.responses - std::min(requests.responses, requests.redirected + requests.renewals),
                requests.responses);
}

figure_reading read_successes(const figure& /*wanted*/, const figure_subject& of) {
  return out_of(of.part.outcomes[outcome::good] - of.part.good_streams, of.part.requests.responses);
}

figure_reading read_errors(const figure& wanted, const figure_subject& of) {
  // Failed connects bound only the count. As a share of no arrivals, they would read as 0%.
  const std::uint64_t others = of.part.errors.stray + (wanted.is_share ? 0 : of.part.errors.connect);
  return out_of(error_count(of.part),
                std::max<std::uint64_t>(outcomes_so_far(of.part).decided(), others > 0 ? 1 : 0));
}

template <outcome Which>
figure_reading read_outcome(const figure& /*wanted*/, const figure_subject& of) {
  const outcome_counts counts = outcomes_so_far(of.part);
  return out_of(counts[Which], Which == outcome::undecided ? counts.total() : counts.decided());
}

template <std::uint64_t request_counts::* Counter>
figure_reading read_requests(const figure& /*wanted*/, const figure_subject& of) {
  return has_news(of.part) ? out_of(of.part.requests.*Counter, of.part.outcomes.total()) : std::nullopt;
}

figure_reading read_scenario_checks(const figure& /*wanted*/, const figure_subject& of) {
  check_tally all;
  for (const check_tally& each : of.run.scenario_checks) {
    if (!of.check.empty() && of.check != each.name) continue;
    all.passed += each.passed;
    all.failed += each.failed;
  }
  return out_of(all.passed, all.passed + all.failed);
}

std::uint64_t count_within(const status_counts& counts, status_range wanted) {
  std::uint64_t sum = 0;
  for (const auto& [status, count] : counts)
    sum +=
        std::cmp_greater_equal(status, wanted.first) && std::cmp_less_equal(status, wanted.last) ? count : 0;
  return sum;
}

template <bool OnlyGood>
figure_reading read_statuses(const figure& wanted, const figure_subject& of) {
  if (of.part.good_status.empty() && of.part.bad_status.empty()) return std::nullopt;
  return out_of_decided(count_within(of.part.good_status, wanted.statuses) +
                            (OnlyGood ? 0 : count_within(of.part.bad_status, wanted.statuses)),
                        of.part);
}

template <bool OnlyGood>
figure_reading read_grpc_statuses(const figure& wanted, const figure_subject& of) {
  const auto& counts = of.part.grpc_statuses;
  if (std::accumulate(counts.begin(), counts.end(), of.part.good_calls) == 0) return std::nullopt;
  return out_of_decided(OnlyGood ? of.part.good_calls : counts.at(wanted.statuses.first), of.part);
}

figure_reading read_stream_counter(const figure& wanted, const figure_subject& of) {
  if (!has_news(of.part)) return std::nullopt;
  return figure_kind::reading{static_cast<double>(of.part.*wanted.kind->counter), of.part.events};
}

figure_reading read_goodput(const figure& wanted, const figure_subject& of) {
  if (!wanted.is_share) return read_stream_counter(wanted, of);
  // A stream that is still within its limits may yet go either way.
  return out_of(of.part.good_requests,
                outcomes_so_far(of.part).decided() - of.part.good_streams + of.part.doomed_requests);
}

figure_reading read_metric(const figure& wanted, const figure_subject& of) {
  const metric& source = *wanted.statistic.source;
  const tally& part = of.part;
  const bool is_of_streams = source.has(metric::of_streams);
  if (!source.is_measured_in(of.run)) return std::nullopt;
  // The time that requests waited in vain is no latency by itself.
  const bool is_latency = &source == &latency_metric();
  if (is_latency ? part.requests.responses == 0 : !(is_of_streams ? has_news(part) : part.has_answers()))
    return std::nullopt;
  const std::optional<double> value =
      &part == &of.run ? wanted.statistic.of(of.run) : wanted.statistic.of(part);
  if (!value) return std::nullopt;
  return figure_kind::reading{
      *value, is_of_streams ? part.events : std::max(part.latency.count(), part.outcomes.decided())};
}

double share_of(std::uint64_t count, std::uint64_t whole) {
  return std::min(static_cast<double>(count) / static_cast<double>(std::max<std::uint64_t>(whole, 1)), 1.0);
}

/// How bad an outage makes a share at least, if `bad` of it is bad as measured.
double outage_floor(double bad, const figure_subject& of) {
  const double out = of.run.outage_share(of.part);
  if (of.run.facts.has_closed_loop) return out;
  // Under a rate an outage makes its own bad arrivals, except for those that are still open at the end.
  const outcome_counts& counts = of.part.outcomes;
  return std::min(
      out, bad + share_of(counts[outcome::undecided] + of.part.good_streams, counts.total()) * (1 - bad));
}

void worsen_share(const figure& share, const figure_subject& of, measurement& found) {
  using enum measurement::trouble;
  const double bad = share.higher_is_better() ? 1 - found.value : found.value;
  double worst_bad = bad;
  const auto raise_to = [&](double floor, measurement::trouble cause) {
    if (floor <= worst_bad) return;
    worst_bad = floor;
    found.worst = share.higher_is_better() ? 1 - floor : floor;
    found.worsened_by = cause;
  };
  if (share.kind->has(figure_kind::bound_by_outage)) raise_to(outage_floor(bad, of), outage);
  if (!share.kind->has(figure_kind::bounds_errors)) return;
  const std::uint64_t decided = outcomes_so_far(of.part).decided();
  const error_counts& errors = of.part.errors;
  if (errors.stray > 0) raise_to(share_of(error_count(of.part), decided), stray_errors);
  raise_to(share_of(errors.connect, decided + errors.connect), failed_connects);
}

namespace kinds {

using enum figure_kind::unit;
using enum figure_kind::direction;
using enum figure_kind::trait;
constexpr unsigned of_arrivals = has_share | of_outcomes | bound_by_outage | live;
constexpr unsigned of_any_part = of_arrivals | of_transactions;

constexpr std::array named{
    figure_kind{"rps", "Requests/sec", rate, higher, live | of_transactions, read_answers},
    figure_kind{"success_rps", "Successful requests/sec", rate, higher, of_outcomes | live, read_successes},
    figure_kind{"errors", "Errors", count, lower, of_any_part | bounds_errors, read_errors},
    figure_kind{"good", "Good", count, higher, of_any_part | bounds_errors, read_outcome<outcome::good>},
    figure_kind{"late", "Late", count, lower, of_any_part, read_outcome<outcome::late>},
    figure_kind{"wrong", "Wrong", count, lower, of_any_part, read_outcome<outcome::wrong>},
    figure_kind{"failed", "Failed", count, lower, of_any_part, read_outcome<outcome::failed>},
    figure_kind{"overdue", "Overdue", count, lower, of_any_part, read_outcome<outcome::overdue>},
    figure_kind{"undecided", "Undecided", count, lower, has_share | of_transactions,
                read_outcome<outcome::undecided>},
    figure_kind{"unfinished", "Unfinished", count, lower, has_share,
                read_requests<&request_counts::unfinished>},
    figure_kind{"unsent", "Unsent", count, lower, has_share, read_requests<&request_counts::unsent>},
    figure_kind{"renewals", "Renewals", count, lower, has_share, read_requests<&request_counts::renewals>},
    figure_kind{"checks", "Checks", share, higher, has_share | bound_by_outage | live, read_scenario_checks},
};

constexpr std::array of_streams{
    figure_kind{"events.per_second", "Events", rate, higher, live, read_stream_counter, &tally::events,
                "count", &run_facts::reads_events},
    figure_kind{"llm.tokens_per_second", "Output tokens", rate, higher, live, read_stream_counter,
                &tally::output_tokens, "output_tokens", &run_facts::reads_tokens},
    figure_kind{"goodput.per_second", "Goodput", rate, higher, of_arrivals | bounds_errors, read_goodput,
                &tally::good_requests, "requests", &run_facts::has_goodput},
};

constexpr figure_kind good_status{
    "", "Status", count, higher, of_arrivals | bounds_errors, read_statuses<true>};
constexpr figure_kind any_status{"", "Status", count, lower, of_arrivals, read_statuses<false>};
constexpr figure_kind good_grpc_status{
    "", "gRPC status", count, higher, of_arrivals | bounds_errors, read_grpc_statuses<true>};
constexpr figure_kind any_grpc_status{"",    "gRPC status", count,
                                      lower, of_arrivals,   read_grpc_statuses<false>};
constexpr figure_kind of_a_metric{"", "", of_metric, lower, of_transactions, read_metric};

}  // namespace kinds

/// Reads "p99", "mean" and the like, as a statistic of the histogram `source`.
std::optional<statistic> parse_summary(std::string_view name, const metric& source) {
  if (name == "mean" || name == "avg") return statistic{&source};
  std::optional<double> percent;
  if (name.size() > 1 && name[0] == 'p' && is_digit(name[1])) percent = parse_number<double>(name.substr(1));
  if (name == "min") percent = 0;
  if (name == "median") percent = 50;
  if (name == "max") percent = 100;
  if (!percent) return std::nullopt;
  if (*percent > 100) fail("a percentile is at most p100; write the 99.9th as p99.9");
  return statistic{&source, percent};
}

std::optional<statistic> parse_statistic(std::string_view name, metric_table table) {
  for (const metric& entry : table) {
    if (!entry.has(metric::checked) || !name.starts_with(entry.name())) continue;
    const std::string_view rest = name.substr(entry.name().size());
    if (!entry.is_histogram() && rest.empty()) return statistic{&entry};
    if (entry.is_histogram() && rest.starts_with('.')) return parse_summary(rest.substr(1), entry);
  }
  return parse_summary(name, latency_metric());
}

}  // namespace

outcome_counts outcomes_so_far(const tally& of) {
  outcome_counts counts = of.outcomes;
  counts[outcome::overdue] += static_cast<std::uint64_t>(std::max<std::int64_t>(of.hanging, 0));
  return counts;
}

std::uint64_t error_count(const tally& of) { return outcomes_so_far(of).bad() + of.errors.stray; }

std::optional<measurement> figure::measure(const figure_subject& of) const {
  COWRK_ASSERT(!is_share || kind->has(figure_kind::has_share));
  const figure_reading read = kind->formula(*this, of);
  if (!read) return std::nullopt;
  if (is_rate())
    return measurement{of.run.duration_s > 0 ? read->amount / of.run.duration_s : 0, read->whole};
  if (is_share) {
    COWRK_ASSERT(read->whole > 0);
    measurement found{std::min(read->amount / static_cast<double>(read->whole), 1.0), read->whole};
    worsen_share(*this, of, found);
    return found;
  }
  const auto connects = static_cast<double>(of.part.errors.connect);
  if (kind->has(figure_kind::bounds_errors) && !higher_is_better() && connects > read->amount)
    return measurement{read->amount, read->whole, connects, measurement::trouble::failed_connects};
  return measurement{read->amount, read->whole};
}

double figure::value_of(const figure_subject& of) const {
  const std::optional<measurement> found = measure(of);
  return found ? found->value : 0;
}

std::string figure::show(double value) const {
  if (is_share) return format_share(value);
  return is_statistic() ? statistic.show(value) : fmt::format("{:.{}f}", value, is_rate() ? 2 : 0);
}

figure figure::of_any_outcome() const {
  figure wider = *this;
  if (kind == &kinds::good_status) wider.kind = &kinds::any_status;
  if (kind == &kinds::good_grpc_status) wider.kind = &kinds::any_grpc_status;
  return wider;
}

figure figure_of(const statistic& wanted) { return {&kinds::of_a_metric, false, wanted}; }

std::optional<figure> find_figure(std::string_view name, metric_table table) {
  if (const std::optional<statistic> found = parse_statistic(name, table)) return figure_of(*found);
  if (name == "goodput") name = "goodput.per_second";
  for (const std::span<const figure_kind> rows :
       {std::span<const figure_kind>(kinds::named), stream_rates()}) {
    for (const figure_kind& kind : rows) {
      if (kind.name == name) return figure{&kind, kind.measured_in == figure_kind::unit::share};
    }
  }
  for (unsigned code = 0; code < grpc_status_names.size(); ++code) {
    if (name == "grpc_status." + to_lower(grpc_status_names[code]))
      return figure{code == 0 ? &kinds::good_grpc_status : &kinds::any_grpc_status, false, {}, {code, code}};
  }
  const std::optional<status_range> statuses = parse_status_range(name);
  if (!statuses) return std::nullopt;
  return figure{statuses->first < 400 ? &kinds::good_status : &kinds::any_status, false, {}, *statuses};
}

figure figure_named(std::string_view name) {
  const std::optional<figure> found = find_figure(name);
  COWRK_ASSERT(found.has_value());
  return *found;  // NOLINT(bugprone-unchecked-optional-access)
}

double answer_rate(const run_result& run) { return figure_named("rps").value_of(run); }

std::span<const figure_kind> stream_rates() { return kinds::of_streams; }

}  // namespace cowrk::metrics
