#include "analysis/check.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::analysis {
namespace {

/// Both a step's name and a percentile may hold dots, so each dot is tried as the divider.
void parse_subject_and_figure(std::string_view text, metrics::metric_table table, check& parsed) {
  std::size_t start = 0;
  while (true) {
    if (const auto found = metrics::find_figure(to_lower(text.substr(start)), table)) {
      parsed.figure = *found;
      break;
    }
    const std::size_t dot = text.find('.', start);
    if (dot == std::string_view::npos || dot == 0) {
      fail(
          "{} is not a metric; use a percentile such as p99, a status such as 429 or 5xx, or mean, max, rps, "
          "success_rps, errors, an outcome such as late, unfinished, unsent, renewals or checks; streams "
          "also have "
          "ttft.p99 and the like",
          quote(text));
    }
    parsed.subject = text.substr(0, dot);
    start = dot + 1;
  }
  const metrics::metric& source = *parsed.figure.statistic.source;
  const std::size_t summary_at = to_lower(text).rfind(fmt::format("{}.", source.name()));
  if (parsed.figure.is_statistic() && source.is_histogram() && summary_at == start)
    parsed.namesake = text.substr(0, start + source.name().size());
}

void parse_bound(std::string_view bound, check& parsed) {
  metrics::figure& figure = parsed.figure;
  if (figure.is_statistic() && !(parsed.subject + parsed.namesake).empty() && !bound.empty()) {
    // A small "m" is minutes, and "k" is no time.
    parsed.is_only_plain = !parsed.subject.empty() && bound.find_last_of("kKG") == bound.size() - 1;
    if (parsed.is_only_plain || is_digit(bound.back()) || bound.back() == 'M')
      parsed.plain_bound = parse_amount(bound);
    parsed.is_only_plain = parsed.is_only_plain || (!parsed.subject.empty() && parsed.plain_bound > 500'000);
  }
  if (parsed.is_only_plain) return;
  if (bound.ends_with('%') && figure.kind->has(metrics::figure_kind::has_share)) figure = figure.as_share();
  if (figure.is_share) {
    parsed.bound = parse_share(bound);
    if (parsed.bound > 1) fail("a share is at most 100%");
  } else if (figure.is_time()) {
    parsed.bound = static_cast<double>(parse_duration(bound).count()) / 1000;
    if (parsed.bound > 0 && parse_number<double>(bound)) parsed.bare_time = bound;
  } else if (figure.is_statistic() && figure.statistic.source->is_size()) {
    parsed.bound = static_cast<double>(parse_size(bound));
  } else if (figure.is_statistic() && figure.statistic.source->has(metrics::metric::percentage)) {
    parsed.bound = parse_share(bound);
  } else if (figure.is_statistic() || figure.is_rate()) {
    parsed.bound = parse_amount(bound);
  } else {
    parsed.bound = static_cast<double>(parse_count(bound));
  }
}

check parse_check(std::string_view text, metrics::metric_table table) {
  check parsed{.text = std::string(text)};
  const std::size_t at = text.find_last_of("<>");
  const std::size_t start = at != std::string_view::npos ? at : text.find('=');
  if (start == std::string_view::npos) fail("it compares nothing; write it like p99<20ms");
  const std::size_t size = text.substr(start + 1).starts_with('=') ? 2 : 1;
  parsed.comparison = text.substr(start, size);
  parse_subject_and_figure(trim(text.substr(0, start)), table, parsed);
  parse_bound(trim(text.substr(start + size)), parsed);
  return parsed;
}

}  // namespace

bool check::holds_for(double value) const {
  // A share such as 0.1% is not exact in binary.
  if (std::abs(value - bound) <= bound * 1e-12) return comparison.ends_with('=');
  return comparison.starts_with(value < bound ? '<' : '>');
}

bool check::is_known_live() const {
  if (!figure.is_statistic()) return figure.kind->has(metrics::figure_kind::live);
  const metrics::metric& timing = *figure.statistic.source;
  return &timing == &metrics::latency_metric() ||
         (timing.has(metrics::metric::of_streams) && subject.empty());
}

check parse_figure(std::string_view text) {
  check parsed{.text = std::string(text), .plain_bound = 0};
  parse_subject_and_figure(text, metrics::all_metrics(), parsed);
  return parsed;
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

}  // namespace cowrk::analysis
