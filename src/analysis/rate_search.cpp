#include "analysis/rate_search.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analysis/diagnosis.hpp"
#include "core/text.hpp"

namespace cowrk::analysis {
namespace {

constexpr double resolution = 1.02;
constexpr double allowed_shortfall = 0.02;
constexpr std::size_t max_probes = 60;

double to_three_digits(double rate) {
  const double unit = std::pow(10, std::floor(std::log10(rate)) - 2);
  return unit < 1 ? std::round(rate / unit) / std::round(1 / unit) : std::round(rate / unit) * unit;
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

metrics::probe judge_probe(double rate, const metrics::run_result& result, std::uint64_t users) {
  metrics::probe judged{rate, 0, result.latency.percentile(50), result.latency.percentile(99),
                        result.errors.total()};
  std::vector<std::string> reasons;
  for (const metrics::check_verdict& check : result.checks) {
    if (!check.passed) reasons.push_back(check.name);
  }
  // Requests sent within one service time of the end cannot be answered in time, so they are not misses.
  const double in_flight =
      std::min(static_cast<double>(result.requests.unfinished),
               std::ceil(rate * static_cast<double>(result.uncorrected_latency.percentile(10)) / 1e6));
  const auto answered = static_cast<double>(result.requests.responses + result.requests.failed) + in_flight;
  // A scenario's iteration makes any number of requests, so only those that never began can be missed.
  const double missed = result.iterations > 0 ? static_cast<double>(result.requests.unsent)
                                              : static_cast<double>(result.due) - answered;
  judged.achieved =
      result.duration_s > 0 ? std::max(static_cast<double>(result.due) - missed, 0.0) / result.duration_s : 0;
  if (missed > allowed_shortfall * static_cast<double>(result.due) + 1 || result.requests.responses == 0) {
    reasons.emplace_back("rate not achieved");
  }
  judged.failure = join(reasons, ", ");
  if (!reasons.empty()) {
    const bottleneck limit = find_bottleneck(result, users);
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
