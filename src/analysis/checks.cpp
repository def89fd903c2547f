#include "analysis/checks.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::analysis {
namespace {

using kind = check::kind;

/// Whether it asks for at least so much.
bool is_floor(const check& wanted) {
  return wanted.comparison.starts_with('>') || (wanted.comparison == "=" && wanted.bound > 0);
}

/// Reads "p99", "mean" and the like, as a statistic of the histogram `source`.
std::optional<metrics::statistic> parse_summary(std::string_view name, const metrics::metric& source) {
  if (name == "mean" || name == "avg") return metrics::statistic{&source};
  std::optional<double> percent;
  if (name.size() > 1 && name[0] == 'p' && is_digit(name[1])) percent = parse_number<double>(name.substr(1));
  if (name == "min") percent = 0;
  if (name == "median") percent = 50;
  if (name == "max") percent = 100;
  if (!percent) return std::nullopt;
  if (*percent > 100) fail("a percentile is at most p100; write the 99.9th as p99.9");
  return metrics::statistic{&source, percent};
}

std::optional<metrics::statistic> parse_statistic(std::string_view name, metrics::metric_table table) {
  for (const metrics::metric& entry : table) {
    if (!entry.has(metrics::metric::checked) || !name.starts_with(entry.name())) continue;
    const std::string_view rest = name.substr(entry.name().size());
    if (!entry.is_histogram() && rest.empty()) return metrics::statistic{&entry};
    if (entry.is_histogram() && rest.starts_with('.')) return parse_summary(rest.substr(1), entry);
  }
  return parse_summary(name, metrics::latency_metric());
}

bool parse_metric(const std::string& name, metrics::metric_table table, check& parsed) {
  static const std::map<std::string, kind> plain{{"rps", kind::rps},       {"success_rps", kind::success_rps},
                                                 {"errors", kind::errors}, {"unfinished", kind::unfinished},
                                                 {"unsent", kind::unsent}, {"checks", kind::passed_checks}};
  const auto* rate = std::find_if(
      metrics::stream_rates.begin(), metrics::stream_rates.end(),
      [&](const auto& each) { return each.path == name || (name == "goodput" && name == each.flag); });
  const auto* code =
      std::find_if(grpc_status_names.begin(), grpc_status_names.end(),
                   [&](std::string_view each) { return name == "grpc_status." + to_lower(each); });
  if (const auto statistic = parse_statistic(name, table)) {
    parsed.statistic = *statistic;
  } else if (rate != metrics::stream_rates.end()) {
    parsed.figure = kind::stream_rate;
    parsed.counter = rate->counter;
  } else if (code != grpc_status_names.end()) {
    parsed.figure = kind::grpc_statuses;
    parsed.statuses.first = parsed.statuses.last = static_cast<unsigned>(code - grpc_status_names.begin());
  } else if (const auto statuses = parse_status_range(name)) {
    parsed.figure = kind::statuses;
    parsed.statuses = *statuses;
  } else if (plain.contains(name)) {
    parsed.figure = plain.at(name);
  } else {
    return false;
  }
  return true;
}

/// Both a step's name and a percentile may hold dots, so each dot is tried as the divider.
void parse_subject_and_metric(std::string_view text, metrics::metric_table table, check& parsed) {
  std::size_t start = 0;
  while (!parse_metric(to_lower(text.substr(start)), table, parsed)) {
    const std::size_t dot = text.find('.', start);
    if (dot == std::string_view::npos || dot == 0) {
      fail(
          "{} is not a metric; use a percentile such as p99, a status such as 429 or 5xx, or mean, max, rps, "
          "success_rps, errors, unfinished, unsent or checks; streams also have ttft.p99 and the like",
          quote(text));
    }
    parsed.subject = text.substr(0, dot);
    start = dot + 1;
  }
  const metrics::metric& source = *parsed.statistic.source;
  const std::size_t summary_at = to_lower(text).rfind(fmt::format("{}.", source.name()));
  if (parsed.figure == kind::statistic && source.is_histogram() && summary_at == start)
    parsed.namesake = text.substr(0, start + source.name().size());
}

check parse_check(std::string_view text, metrics::metric_table table) {
  check parsed{.text = std::string(text)};
  const std::size_t at = text.find_last_of("<>");
  const std::size_t start = at != std::string_view::npos ? at : text.find('=');
  if (start == std::string_view::npos) fail("it compares nothing; write it like p99<20ms");
  const std::size_t size = text.substr(start + 1).starts_with('=') ? 2 : 1;
  parsed.comparison = text.substr(start, size);
  parse_subject_and_metric(trim(text.substr(0, start)), table, parsed);

  const std::string_view bound = trim(text.substr(start + size));
  if (parsed.figure == kind::statistic && !(parsed.subject + parsed.namesake).empty() && !bound.empty()) {
    // A small "m" is minutes, and "k" is no time.
    parsed.is_only_plain = !parsed.subject.empty() && bound.find_last_of("kKG") == bound.size() - 1;
    if (parsed.is_only_plain || is_digit(bound.back()) || bound.back() == 'M')
      parsed.plain_bound = parse_amount(bound);
    parsed.is_only_plain = parsed.is_only_plain || (!parsed.subject.empty() && parsed.plain_bound > 500'000);
  }
  if (parsed.is_only_plain) return parsed;
  if (parsed.figure == kind::statistic && parsed.statistic.source->is_time()) {
    parsed.bound = static_cast<double>(parse_duration(bound).count()) / 1000;
  } else if (parsed.figure == kind::statistic ||
             (parsed.is_rate() &&
              !(bound.ends_with('%') && parsed.counter == &metrics::tally::good_requests))) {
    parsed.bound = parse_amount(bound);
  } else if (parsed.figure == kind::passed_checks || bound.ends_with('%')) {
    parsed.is_share = true;
    parsed.bound = parse_share(bound);
    if (parsed.bound > 1) fail("a share is at most 100%");
  } else {
    parsed.bound = static_cast<double>(parse_count(bound));
  }
  return parsed;
}

std::optional<double> passed_share(const check& wanted, const metrics::run_result& result) {
  double passed = 0;
  double all = 0;
  for (const metrics::check_tally& tally : result.scenario_checks) {
    if (!wanted.subject.empty() && wanted.subject != tally.name) continue;
    passed += static_cast<double>(tally.passed);
    all += static_cast<double>(tally.passed + tally.failed);
  }
  return all > 0 ? std::optional(passed / all) : std::nullopt;
}

const metrics::tally* find_subject(const std::string& name, const metrics::run_result& result) {
  if (name.empty()) return &result;
  for (const auto* steps : {&result.steps, &result.targets, &result.transactions, &result.own_metrics}) {
    for (const metrics::step& step : *steps) {
      if (step.name == name) return &step;
    }
  }
  return nullptr;
}

std::optional<double> count_or_share(const check& wanted, std::uint64_t count, std::uint64_t whole) {
  if (!wanted.is_share) return static_cast<double>(count);
  return whole > 0 ? std::optional(static_cast<double>(count) / static_cast<double>(whole)) : std::nullopt;
}

/// The requests that ended, or timed out, without a response.
std::uint64_t unanswered_of(const metrics::tally& seen) {
  const metrics::request_counts& requests = seen.requests;
  return std::max(requests.failed, seen.errors.timeout - std::min(seen.errors.timeout, requests.late)) +
         std::max(seen.errors.connect, requests.unreached);
}

std::optional<double> measure_grpc_statuses(const check& wanted, const metrics::tally& seen) {
  const std::uint64_t calls =
      std::accumulate(seen.grpc_statuses.begin(), seen.grpc_statuses.end(), std::uint64_t{0});
  if (calls == 0) return std::nullopt;
  const std::uint64_t never_made = is_floor(wanted) ? unanswered_of(seen) - seen.requests.failed : 0;
  return count_or_share(wanted, seen.grpc_statuses.at(wanted.statuses.first), calls + never_made);
}

std::optional<double> measure_statuses(const check& wanted, const metrics::tally& seen) {
  std::uint64_t count = 0;
  for (const auto& [status, responses] : seen.status) {
    if (std::cmp_greater_equal(status, wanted.statuses.first) &&
        std::cmp_less_equal(status, wanted.statuses.last))
      count += responses;
  }
  const metrics::request_counts& requests = seen.requests;
  if (!is_floor(wanted) || wanted.statuses.first >= 400)
    return count_or_share(wanted, count, requests.responses);
  // A good status must have come in time, and requests that got none count against it.
  return count_or_share(wanted, count - (wanted.is_share ? std::min(count, requests.late) : 0),
                        requests.responses + unanswered_of(seen));
}

std::optional<double> measure(const check& wanted, const metrics::tally& seen,
                              const metrics::run_result& result) {
  // If no request finished, zero errors must not pass a check.
  if (!seen.has_answers() && seen.errors.total() == 0 && !(wanted.is_of_streams() && seen.events > 0))
    return std::nullopt;
  const metrics::request_counts& requests = seen.requests;
  if (wanted.figure == kind::errors)
    return wanted.is_share ? seen.error_share() : static_cast<double>(seen.errors.total());
  if (wanted.figure == kind::unfinished || wanted.figure == kind::unsent) {
    return count_or_share(wanted, wanted.figure == kind::unsent ? requests.unsent : requests.unfinished,
                          requests.sent + requests.unsent);
  }
  if (wanted.figure == kind::grpc_statuses) return measure_grpc_statuses(wanted, seen);
  if (wanted.figure == kind::stream_rate) {
    return wanted.is_share ? count_or_share(wanted, seen.*wanted.counter,
                                            requests.responses + unanswered_of(seen) + seen.doomed_requests)
                           : result.per_second(seen.*wanted.counter);
  }
  if (wanted.figure == kind::statistic && !wanted.statistic.source->is_measured_in(result))
    return std::nullopt;
  if (wanted.is_of_streams()) return wanted.statistic.of(seen);
  const bool is_of_latency =
      wanted.figure != kind::statistic || wanted.statistic.source == &metrics::latency_metric();
  if (is_of_latency ? requests.responses == 0 : !seen.has_answers()) return std::nullopt;
  if (wanted.figure == kind::statuses)
    return seen.status.empty() ? std::nullopt : measure_statuses(wanted, seen);
  if (wanted.is_rate())
    return result.per_second(wanted.figure == kind::rps ? requests.responses : seen.successes());
  if (wanted.statistic.source == &metrics::latency_metric()) return wanted.statistic.of(seen).value_or(0);
  return wanted.subject.empty() ? wanted.statistic.of(result) : wanted.statistic.of(seen);
}

bool holds(const check& wanted, double value) {
  // A share such as 0.1% is not exact in binary.
  if (std::abs(value - wanted.bound) <= wanted.bound * 1e-12) return wanted.comparison.ends_with('=');
  return wanted.comparison.starts_with(value < wanted.bound ? '<' : '>');
}

std::string show(const check& wanted, double value) {
  if (wanted.is_share) return format_share(value);
  if (wanted.figure == kind::statistic) return wanted.statistic.show(value);
  return fmt::format("{:.{}f}", value, wanted.is_rate() ? 2 : 0);
}

/// In a closed loop a server that is out gets few requests, and so makes few errors.
bool is_undone_by_outage(const check& wanted, double outage_share) {
  if (!wanted.is_share) return false;
  if (wanted.figure == kind::errors)
    return !wanted.comparison.starts_with('>') && outage_share > wanted.bound;
  const bool is_good_share = wanted.figure == kind::stream_rate ||
                             (wanted.figure == kind::grpc_statuses && wanted.statuses.first == 0);
  return (is_good_share || wanted.figure == kind::statuses) && is_floor(wanted) &&
         wanted.statuses.first < 400 && 1 - outage_share < wanted.bound;
}

bool is_among(const std::vector<metrics::step>& all, const std::string& name,
              const metrics::run_result& result) {
  const metrics::tally* found = name.empty() ? nullptr : find_subject(name, result);
  return std::any_of(all.begin(), all.end(), [&](const metrics::step& each) { return &each == found; });
}

metrics::check_verdict apply_to_own_metric(check wanted, const metrics::tally& seen) {
  if (!wanted.plain_bound) return {wanted.text, false, "no data: a metric is a plain number, and no time"};
  wanted.bound = *wanted.plain_bound;
  const std::optional<double> value = wanted.statistic.of(seen);
  if (!value) return {wanted.text, false, "no data"};
  return {wanted.text, holds(wanted, *value), fmt::format("{:.10g}", *value)};
}

metrics::check_verdict apply(check wanted, const metrics::run_result& result) {
  if (!wanted.namesake.empty() && find_subject(wanted.namesake, result) != nullptr) {
    wanted.subject = wanted.namesake;
    wanted.statistic.source = &metrics::latency_metric();
  }
  if (wanted.figure == kind::statistic && is_among(result.own_metrics, wanted.subject, result))
    return apply_to_own_metric(wanted, *find_subject(wanted.subject, result));
  const bool is_of_requests =
      wanted.figure != kind::statistic && wanted.figure != kind::rps && wanted.figure != kind::passed_checks;
  if (is_of_requests && (is_among(result.transactions, wanted.subject, result) ||
                         is_among(result.own_metrics, wanted.subject, result)))
    return {wanted.text, false, "no data: only steps and targets have requests"};
  if (wanted.is_only_plain)
    return {wanted.text, false, fmt::format("no data: no metric is named {}", quote(wanted.subject))};
  std::optional<double> value;
  double outage_share = 0;
  if (wanted.figure == kind::passed_checks) {
    value = passed_share(wanted, result);
  } else if (const metrics::tally* seen = find_subject(wanted.subject, result)) {
    value = measure(wanted, *seen, result);
    outage_share = result.outage_share(*seen);
  } else {
    return {wanted.text, false, fmt::format("no data: no step is named {}", quote(wanted.subject))};
  }
  if (!value) return {wanted.text, false, "no data"};
  if (holds(wanted, *value) && is_undone_by_outage(wanted, outage_share)) {
    const bool was_held_up =
        2 * static_cast<double>(result.longest_stall_us) >= 1e6 * outage_share * result.duration_s;
    return {wanted.text, false,
            fmt::format(
                "{}, but {} for {} of the time", show(wanted, *value),
                was_held_up ? "the generator was held up, and got no good response" : "the server was out",
                format_share(outage_share))};
  }
  if (wanted.is_rate() && result.shard.count > 1) {
    return {wanted.text, holds(wanted, *value * static_cast<double>(result.shard.count)),
            fmt::format("{} in one of {} shards", show(wanted, *value), result.shard.count)};
  }
  return {wanted.text, holds(wanted, *value), show(wanted, *value)};
}

}  // namespace

bool check::is_known_live() const {
  if (figure == kind::statistic)
    return statistic.source == &metrics::latency_metric() || (is_of_streams() && subject.empty());
  return figure != kind::unfinished && figure != kind::unsent;
}

std::vector<check> parse_checks(std::string_view text, metrics::metric_table table) {
  std::vector<check> checks;
  for (const std::string_view piece : split(text, ',')) {
    try {
      checks.push_back(parse_check(piece, table));
    } catch (const setup_error& problem) {
      fail("in {}: {}", quote(piece), problem.what());
    }
  }
  return checks;
}

std::vector<metrics::check_verdict> apply_checks(const std::vector<check>& checks,
                                                 const metrics::run_result& result) {
  std::vector<metrics::check_verdict> verdicts;
  verdicts.reserve(checks.size());
  for (const check& wanted : checks) verdicts.push_back(apply(wanted, result));
  return verdicts;
}

}  // namespace cowrk::analysis
