#include "analysis/checks.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "core/number_format.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace cowrk::analysis {
namespace {

using kind = check::kind;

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
  if (const auto statistic = parse_statistic(name, table)) {
    parsed.statistic = *statistic;
  } else if (name == "rps") {
    parsed.figure = kind::rps;
  } else if (name == "errors") {
    parsed.figure = kind::error_count;
  } else if (name == "checks") {
    parsed.figure = kind::passed_checks;
  } else {
    return false;
  }
  return true;
}

/// Both a step's name and a percentile may hold dots, so each dot is tried as the divider.
void parse_subject_and_metric(std::string_view text, metrics::metric_table table, check& parsed) {
  for (std::size_t start = 0; !parse_metric(to_lower(text.substr(start)), table, parsed);) {
    const std::size_t dot = text.find('.', start);
    if (dot == std::string_view::npos || dot == 0) {
      fail("{} is not a metric; use a percentile such as p99, or mean, max, rps, errors or checks",
           quote(text));
    }
    parsed.subject = text.substr(0, dot);
    start = dot + 1;
  }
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
  if (parsed.figure == kind::error_count && bound.ends_with('%')) parsed.figure = kind::error_share;
  switch (parsed.figure) {
    case kind::rps: parsed.bound = parse_amount(bound); break;
    case kind::error_count: parsed.bound = static_cast<double>(parse_count(bound)); break;
    case kind::error_share:
    case kind::passed_checks:
      parsed.bound = parse_share(bound);
      if (parsed.bound > 1) fail("a share is at most 100%");
      break;
    default:
      parsed.bound = parsed.statistic.source->is_time()
                         ? static_cast<double>(parse_duration(bound).count()) / 1000
                         : parse_amount(bound);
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
  for (const auto* steps : {&result.steps, &result.targets}) {
    for (const metrics::step& step : *steps) {
      if (step.name == name) return &step;
    }
  }
  return nullptr;
}

std::optional<double> measure(const check& wanted, const metrics::tally& seen,
                              const metrics::run_result& result) {
  // If no request finished, zero errors must not pass a check.
  if (seen.requests.responses + seen.errors.total() == 0) return std::nullopt;
  if (wanted.figure == kind::error_share) return seen.error_share();
  if (wanted.figure == kind::error_count) return static_cast<double>(seen.errors.total());
  if (seen.requests.responses == 0) return std::nullopt;
  if (wanted.figure == kind::rps) return result.per_second(seen.requests.responses);
  if (wanted.statistic.source == &metrics::latency_metric()) return wanted.statistic.of(seen).value_or(0);
  return wanted.subject.empty() ? wanted.statistic.of(result) : wanted.statistic.of(seen);
}

bool holds(const check& wanted, double value) {
  // A share such as 0.1% is not exact in binary.
  if (std::abs(value - wanted.bound) <= wanted.bound * 1e-12) return wanted.comparison.ends_with('=');
  return wanted.comparison.starts_with(value < wanted.bound ? '<' : '>');
}

std::string show(const check& wanted, double value) {
  switch (wanted.figure) {
    case kind::rps: return fmt::format("{:.2f}", value);
    case kind::error_count: return fmt::format("{:.0f}", value);
    case kind::error_share:
    case kind::passed_checks: return format_share(value);
    default: return wanted.statistic.show(value);
  }
}

metrics::check_verdict apply(const check& wanted, const metrics::run_result& result) {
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
  // In a closed loop a server that is out gets few requests, and so makes few errors.
  if (wanted.figure == kind::error_share && !wanted.comparison.starts_with('>') && holds(wanted, *value) &&
      outage_share > wanted.bound) {
    const bool was_held_up =
        2 * static_cast<double>(result.longest_stall_us) >= 1e6 * outage_share * result.duration_s;
    return {wanted.text, false,
            fmt::format(
                "{}, but {} for {} of the time", show(wanted, *value),
                was_held_up ? "the generator was held up, and got no good response" : "the server was out",
                format_share(outage_share))};
  }
  if (wanted.figure == kind::rps && result.shard.count > 1) {
    return {wanted.text, holds(wanted, *value * static_cast<double>(result.shard.count)),
            fmt::format("{} in one of {} shards", show(wanted, *value), result.shard.count)};
  }
  return {wanted.text, holds(wanted, *value), show(wanted, *value)};
}

}  // namespace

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
