#include "analysis/checks.hpp"

#include "analysis/caveats.hpp"
#include "core/assert.hpp"
#include "core/errors.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::analysis {
namespace {

using metrics::figure_kind;
using metrics::run_result;
using metrics::verdict;
using part_list = std::vector<metrics::step> run_result::*;

struct named_part {
  const metrics::tally* part = nullptr;
  /// Null for the whole run.
  part_list list = nullptr;
};

named_part find_part(const std::string& name, const run_result& result) {
  if (name.empty()) return {&result};
  // The names that a server chooses come last, so that they cannot stand in for the user's own.
  for (const part_list list : {&run_result::steps, &run_result::targets, &run_result::transactions,
                               &run_result::own_metrics, &run_result::server_timings, &run_result::groups}) {
    const std::string_view prefix = list == &run_result::server_timings ? server_timing_prefix : "";
    for (const metrics::step& each : result.*list) {
      if (name.starts_with(prefix) && each.name == std::string_view(name).substr(prefix.size()))
        return {&each, list};
    }
  }
  return {};
}

/// Why the check cannot be about that part; empty if it can.
std::string misfit_of(const check& wanted, const named_part& found, const run_result& result) {
  const bool is_metric = found.list == &run_result::own_metrics;
  if (is_metric && wanted.figure.is_statistic())
    return wanted.plain_bound ? "" : "a metric is a plain number, and no time";
  if ((is_metric && !wanted.figure.is_rate()) || ((is_metric || found.list == &run_result::transactions) &&
                                                  !wanted.figure.kind->has(figure_kind::of_transactions)))
    return "only steps and targets have requests";
  if (found.list == &run_result::server_timings && !wanted.figure.is_statistic() && !wanted.is_of("rps"))
    return "a metric of Server-Timing has only times and a rate";
  if (wanted.is_only_plain) return fmt::format("no metric is named {}", quote(wanted.subject));
  if (found.part == nullptr && wanted.subject.starts_with(server_timing_prefix))
    return fmt::format("no Server-Timing had a duration for {}",
                       quote(wanted.subject.substr(server_timing_prefix.size())));
  if (found.part == nullptr)
    return fmt::format("no {} is named {}", result.grouped_by.empty() ? "step" : "step or group",
                       quote(wanted.subject));
  return wanted.bare_time.empty() ? "" : missing_unit(wanted.bare_time);
}

/// Why the figure may be better than the truth, so that no check on it can pass; empty if it is not.
std::string doubt_about(const metrics::figure& figure, const metrics::tally& part, const run_result& result) {
  // A request that got another's reply may really have timed out, so the outcomes are in doubt too.
  const bool needs_pairing = !figure.is_statistic() || figure.statistic.source == &metrics::latency_metric();
  if (needs_pairing && result.may_have_mixed_replies()) return describe_mixed_replies(result);
  if (!figure.is_statistic()) return {};
  const metrics::metric& source = *figure.statistic.source;
  const bool is_first = source.name() == "ttft" || source.name() == "first_event";
  // A few do not move the figure, and a model may well have nothing to say now and then.
  if (is_first && 100 * part.empty_streams > part.requests.responses)
    return fmt::format("{} of {} streams ended empty", part.empty_streams, part.requests.responses);
  return {};
}

bool is_mostly_undecided(const finding& found) {
  const metrics::outcome_counts& counts = found.part->outcomes;
  return found.wanted.figure.kind->has(figure_kind::of_outcomes) &&
         counts[metrics::outcome::undecided] > counts.decided();
}

verdict judge(const finding& found, const run_result& result) {
  if (found.part == nullptr) return verdict::no_data;
  if (is_mostly_undecided(found)) return verdict::undecided;
  if (!found.measured || !found.problem.empty()) return verdict::no_data;
  const bool holds_at_worst = found.wanted.figure.is_rate() || found.wanted.holds_for(found.measured->worst);
  return is_true(found, result) && holds_at_worst ? verdict::passed : verdict::failed;
}

/// Why a check fails although its figure is within the bound.
std::string blame(const finding& found, const run_result& result) {
  using enum metrics::measurement::trouble;
  const auto cause = found.measured ? found.measured->worsened_by : none;
  if (cause == failed_connects) return fmt::format("{} connects failed", found.part->errors.connect);
  if (cause == stray_errors) return fmt::format("{} errors belonged to no request", found.part->errors.stray);
  const double out = result.outage_share(*found.part);
  const bool was_held_up = 2 * static_cast<double>(result.longest_stall_us) >= 1e6 * out * result.duration_s;
  return fmt::format(
      "{} for {} of the time",
      was_held_up ? "the generator was held up, and got no good response" : "the server was out",
      format_share(out));
}

std::string describe(verdict state, const finding& found, const run_result& result) {
  if (state == verdict::no_data) return found.problem.empty() ? "no data" : "no data: " + found.problem;
  if (state == verdict::undecided) {
    const metrics::outcome_counts& counts = found.part->outcomes;
    const bool was_out = found.wanted.figure.is_share && result.outage_share(*found.part) > 0;
    return fmt::format("{}, but {} of {} requests were undecided at the end{}",
                       found.measured ? found.shown_value() : "no data", counts[metrics::outcome::undecided],
                       counts.total(), was_out ? ", and " + blame(found, result) : "");
  }
  if (state == verdict::failed && is_true(found, result))
    return fmt::format("{}, but {}", found.shown_value(), blame(found, result));
  if (found.wanted.figure.is_rate() && result.shard.count > 1)
    return fmt::format("{} in one of {} shards", found.shown_value(), result.shard.count);
  return found.shown_value();
}

/// Whether the user has said how many of the whole run's arrivals may be bad.
bool bounds_bad_outcomes(const check& each) {
  const metrics::figure& figure = each.figure;
  const bool is_good_share = figure.is_share && figure.kind->has(figure_kind::bounds_errors);
  return each.subject.empty() && (each.is_of("errors") || (is_good_share && each.is_floor()));
}

bool bounds_scenario_checks(const check& each) { return each.subject.empty() && each.is_of("checks"); }

}  // namespace

std::string finding::shown_value() const {
  const double value = measured ? measured->value : 0;
  return is_own_metric ? fmt::format("{:.10g}", value) : wanted.figure.show(value);
}

finding look_up(check wanted, const run_result& result) {
  if (!wanted.namesake.empty() && find_part(wanted.namesake, result).part != nullptr) {
    wanted.subject = wanted.namesake;
    wanted.figure.statistic.source = &metrics::latency_metric();
  }
  // A floor on a status's share stands in for a bound on errors, so there only good arrivals may count.
  const bool wants_many = wanted.is_floor() != (wanted.source == metrics::check_source::abort);
  if (!wants_many || !wanted.figure.is_share) wanted.figure = wanted.figure.of_any_outcome();

  const bool names_a_check = wanted.is_of("checks");
  const named_part named = find_part(names_a_check ? "" : wanted.subject, result);
  finding found{.wanted = std::move(wanted)};
  found.problem = misfit_of(found.wanted, named, result);
  if (!found.problem.empty()) return found;
  COWRK_ASSERT(named.part != nullptr);
  found.part = named.part;
  found.is_own_metric = named.list == &run_result::own_metrics && found.wanted.figure.is_statistic();
  if (found.is_own_metric) found.wanted.bound = found.wanted.plain_bound.value_or(0);
  found.measured = found.wanted.figure.measure({result, *named.part, found.wanted.subject});
  if (!found.is_own_metric) found.problem = doubt_about(found.wanted.figure, *named.part, result);
  return found;
}

bool is_true(const finding& found, const run_result& result) {
  const auto shards = static_cast<double>(found.wanted.figure.is_rate() ? result.shard.count : 1);
  return found.measured && found.wanted.holds_for(found.measured->value * shards);
}

std::vector<metrics::check_verdict> apply_checks(const std::vector<check>& checks, const run_result& result) {
  std::vector<metrics::check_verdict> verdicts;
  verdicts.reserve(checks.size());
  for (const check& wanted : checks) {
    const finding found = look_up(wanted, result);
    const verdict state = judge(found, result);
    COWRK_ASSERT(state != verdict::passed || found.measured);
    verdicts.push_back({wanted.text, state, describe(state, found, result), wanted.source,
                        found.measured ? std::optional(found.measured->value) : std::nullopt});
  }
  return verdicts;
}

std::vector<check> with_implied(std::vector<check> checks, const run_result& result) {
  if (checks.empty()) return checks;
  const auto imply = [&](std::string_view text, bool (*makes_it_needless)(const check&)) {
    if (std::any_of(checks.begin(), checks.end(), makes_it_needless)) return;
    checks.emplace_back(parse_checks(text).front()).source = metrics::check_source::implied;
  };
  imply("errors<1%", bounds_bad_outcomes);
  if (metrics::figure_named("checks").measure(result)) imply("checks>99%", bounds_scenario_checks);
  return checks;
}

}  // namespace cowrk::analysis
