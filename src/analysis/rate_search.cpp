#include "analysis/rate_search.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "analysis/diagnosis.hpp"
#include "analysis/steadiness.hpp"
#include "core/assert.hpp"
#include "metrics/figures.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

constexpr double resolution = 1.02;
constexpr double allowed_shortfall = 0.02;
constexpr std::size_t max_probes = 60;

double to_three_digits(double rate) {
  const double unit = std::pow(10, std::floor(std::log10(rate)) - 2);
  return unit < 1 ? std::round(rate / unit) / std::round(1 / unit) : std::round(rate / unit) * unit;
}

/// What the fast requests took in the first of these intervals, or in as many as it takes to have ten
/// responses.
template <class Iterator>
std::optional<double> first_floor_us(Iterator span, const Iterator& end) {
  metrics::histogram latency;
  for (std::uint64_t responses = 0; span != end; ++span) {
    latency.merge(span->latency.unpack());
    responses += span->responses;
    if (responses >= 10) return static_cast<double>(latency.percentile(10));
  }
  return std::nullopt;
}

/// How much longer even the fast requests took at the end than at the start: the mark of a growing queue.
double queue_growth_us(const metrics::run_result& result) {
  const std::vector<metrics::interval>& spans = result.intervals.intervals();
  const std::optional<double> first = first_floor_us(spans.begin(), spans.end());
  const std::optional<double> last = first_floor_us(spans.rbegin(), spans.rend());
  if (!first || !last) return 0;
  // The queue may have begun to grow in the warm-up, which only the light load's figures hold.
  const metrics::histogram& light = result.light_load_service;
  const double start =
      light.count() >= 10 && result.facts.has_warmup ? static_cast<double>(light.percentile(10)) : *first;
  return std::max(*last - std::min(*first, start), 0.0);
}

/// How many requests a server that keeps up may have in hand at the end, given how long its answers took.
double usual_in_flight(const metrics::run_result& result) {
  const metrics::histogram& service = result.uncorrected_latency;
  if (service.count() == 0 || result.duration_s <= 0) return 0;
  const auto responses = static_cast<double>(result.requests.responses);
  // Requests that were never answered are at the top of the histogram, and must not excuse themselves.
  const double answered_percent = 100 * std::min(1.0, responses / static_cast<double>(service.count()));
  auto fast_us = static_cast<double>(service.percentile(answered_percent / 10));
  if (const metrics::histogram& light = result.light_load_service; light.count() >= 10)
    fast_us = std::min(fast_us, static_cast<double>(light.percentile(10)));
  const double growth_us = queue_growth_us(result);
  constexpr int slices = 500;
  double expected = 0;
  for (int i = 0; i < slices; ++i) {
    const auto took_us = static_cast<double>(service.percentile(answered_percent * (i + 0.5) / slices));
    const double share_of_run =
        std::max(took_us - growth_us, std::min(took_us, fast_us)) / 1e6 / result.duration_s;
    // Of the requests that take this long, those sent in the last such share of the run are still open.
    expected += responses / slices * share_of_run / std::max(1 - share_of_run, 0.1);
  }
  // Which of the last requests are the slow ones is a matter of chance.
  return std::ceil(expected + 3 * std::sqrt(expected));
}

/// The arrivals that came due and were not served.
double missed_arrivals(const metrics::run_result& result) {
  using enum metrics::outcome;
  const metrics::outcome_counts& outcomes = result.outcomes;
  // A stream that is alive has not been served yet.
  std::uint64_t missed = outcomes.total() - outcomes[good] - outcomes[late] + result.good_streams;
  // A server that finds fault with a request has kept up. Unless expectations say more, the checks judge
  // that.
  std::uint64_t turned_down = 0;
  for (const auto& [status, count] : result.bad_status)
    turned_down += status / 100 == 4 && status != 429 && !result.facts.has_expectations ? count : 0;
  missed -= std::min(missed, turned_down);
  return static_cast<double>(missed) -
         std::min(static_cast<double>(result.requests.unfinished), usual_in_flight(result));
}

/// What the probes have shown so far.
struct evidence {
  std::map<double, int> passes;
  std::map<double, std::string> failures;

  [[nodiscard]] double lowest_failure() const {
    return failures.empty() ? INFINITY : failures.begin()->first;
  }
  /// Zero if there is none.
  [[nodiscard]] double highest_pass() const {
    const auto above = passes.lower_bound(lowest_failure());
    return above == passes.begin() ? 0 : std::prev(above)->first;
  }
};

}  // namespace

metrics::probe judge_probe(double rate, const metrics::run_result& result, std::uint64_t users,
                           bool poisson) {
  metrics::probe judged{rate, 0, result.latency.percentile(50), result.latency.percentile(99),
                        metrics::error_count(result)};
  std::vector<std::string> reasons;
  for (const metrics::check_verdict& check : result.checks) {
    if (!check.passed()) reasons.push_back(check.name);
  }
  COWRK_ASSERT(rate > 0);
  const double missed = std::max(missed_arrivals(result), 0.0);
  judged.achieved =
      result.duration_s > 0 ? std::max(static_cast<double>(result.due) - missed, 0.0) / result.duration_s : 0;
  bool is_too_short = result.requests.responses == 0 && result.events > 0 && result.errors.total() == 0;
  if (is_too_short) {
    reasons.emplace_back("no stream ended within -d");
  } else if (missed > allowed_shortfall * static_cast<double>(result.due) + 1 ||
             result.requests.responses == 0 || judged.achieved <= 0) {
    reasons.emplace_back("rate not achieved");
  } else if (const steadiness state = steadiness_of(result, poisson); state != steadiness::steady) {
    is_too_short = state == steadiness::too_short;
    reasons.emplace_back(is_too_short ? "not steady within -d" : "queue still growing");
  }
  judged.speeds = metrics::speeds_of(result);
  judged.failure = join(reasons, ", ");
  if (!reasons.empty()) {
    const bottleneck limit = is_too_short ? bottleneck::unknown : find_bottleneck(result, users);
    judged.limited_by = name_of(limit == bottleneck::none ? bottleneck::server : limit);
  }
  return judged;
}

metrics::rate_search search_rate(double first, double lowest, const probe_runner& run_probe) {
  metrics::rate_search search;
  evidence known;
  for (double rate = std::max(first, lowest); search.probes.size() < max_probes;) {
    const std::optional<metrics::probe> probe = run_probe(rate);
    if (!probe) break;
    search.probes.push_back(*probe);
    if (probe->failure.empty()) {
      ++known.passes[rate];
    } else {
      known.failures[rate] = probe->limited_by;
    }

    const double low = known.highest_pass();
    const double high = known.lowest_failure();
    if (std::isinf(high)) {
      rate = low * 2;
    } else if (low == 0 && high > lowest) {
      rate = std::max(to_three_digits(high / 2), lowest);
    } else if (low > 0 && high / low > resolution) {
      rate = to_three_digits(std::sqrt(low * high));
    } else if (low > 0 && known.passes[low] < 2) {
      rate = low;
    } else {
      search.rate = low;
      search.limited_by = known.failures.begin()->second;
      return search;
    }
  }
  search.rate = known.highest_pass();
  search.limited_by = "unfinished";
  return search;
}

}  // namespace cowrk::analysis
