#include "analysis/tail/pauses.hpp"

#include <cmath>

#include "metrics/distributions.hpp"
#include "metrics/inference.hpp"

namespace cowrk::analysis {
namespace {

using metrics::silence;

constexpr double pause_significance = 1e-4;
/// Users that are in step wait for any response together, so a pause must be several times as long.
constexpr double least_multiple_of_median = 3;

const metrics::histogram& times_from_send(const metrics::run_result& result) {
  if (result.paced) return result.uncorrected_latency;
  // wrk's correction adds requests that were never made.
  return result.wrk_corrected ? result.first_byte : result.latency;
}

/// How often a user is found waiting on a request of at least some length.
class long_waits {
 public:
  explicit long_waits(const metrics::run_result& result)
      : service_(times_from_send(result)), buckets_(service_.buckets()) {
    // The requests of a pipeline overlap, and a scenario's user is also active while it thinks.
    const double waiting_s = std::min(service_.sum() / 1e6, result.active_user_s);
    const double present_s = result.facts.has_closed_loop
                                 ? result.active_user_s
                                 : result.duration_s * static_cast<double>(result.tail.silences.users);
    share_waiting_ = present_s > 0 ? waiting_s / present_s : 1;
  }

  [[nodiscard]] double median_s() const { return static_cast<double>(service_.percentile(50)) / 1e6; }

  struct reach {
    /// How many requests took at least that long.
    double requests = 0;
    /// The chance that a user is in one of those at some moment, and that it stays there for that long.
    double is_in = 0;
    double stays = 0;
  };

  [[nodiscard]] reach of(double least_s) const {
    const double chance_for_each_us = share_waiting_ / std::max(service_.sum(), 1.0);
    reach found;
    for (const metrics::histogram::bucket& each : buckets_) {
      const auto value = static_cast<double>(each.value);
      const auto count = static_cast<double>(each.count);
      if (value < 1e6 * least_s) continue;
      found.requests += count;
      found.is_in += count * value * chance_for_each_us;
      found.stays += count * (value - 1e6 * least_s) * chance_for_each_us;
    }
    return found;
  }

 private:
  const metrics::histogram& service_;
  std::vector<metrics::histogram::bucket> buckets_;
  double share_waiting_;
};

/// How many such silences the run would have if each user met its slow requests on its own.
double expected_by_chance(const silence& seen, const long_waits& waits, std::uint64_t users) {
  if (seen.held < 2) return INFINITY;
  // Users that mostly wait for slow requests of one length fall into step, and so are not on their own.
  if (waits.of(0.75 * seen.length_s()).is_in > 0.5) return INFINITY;
  // Each long request is one try: the others must be in long ones that cover it. No clock is so exact that
  // the last hundredths should count as evidence.
  const long_waits::reach reach = waits.of(0.97 * seen.together_s);
  const std::uint64_t others = std::max(users, seen.held) - 1;
  if (reach.stays <= 0 || static_cast<double>(seen.held - 1) <= reach.stays * static_cast<double>(others))
    return INFINITY;
  return reach.requests * metrics::binomial_tail(seen.held - 1, others, reach.stays);
}

/// Whether too little was served between them for the server to have been back to normal. Users that all wait
/// for slow responses at once, for a while, make such silences.
bool are_one_slow_spell(const silence& first, const silence& next, bool has_closed_loop) {
  const auto [shorter_s, longer_s] = std::minmax({first.length_s(), next.length_s()});
  const auto [fewer, more] = std::minmax({first.held, next.held});
  if (4 * shorter_s < longer_s || 3 * fewer < more) return false;
  const double between_s = next.from_s - first.until_s;
  return 2 * between_s < longer_s || (has_closed_loop && between_s < 3 * longer_s &&
                                      next.responses_before - first.responses_before < 5 * more);
}

/// Those that are long enough to be pauses, and stand alone.
std::vector<silence> lone_silences(const metrics::run_result& result, double median_s) {
  std::vector<silence> all = result.tail.silences.stretches;
  std::erase_if(all,
                [&](const silence& each) { return each.length_s() < least_multiple_of_median * median_s; });
  std::vector<bool> is_in_spell(all.size());
  for (std::size_t first = 0; first < all.size(); ++first) {
    for (std::size_t next = first + 1; next < all.size(); ++next) {
      if (are_one_slow_spell(all[first], all[next], result.facts.has_closed_loop))
        is_in_spell[first] = is_in_spell[next] = true;
    }
  }
  std::vector<silence> lone;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!is_in_spell[i]) lone.push_back(all[i]);
  }
  return lone;
}

std::vector<silence> at_least(double length_s, std::vector<silence> pauses) {
  std::erase_if(pauses, [&](const silence& each) { return each.length_s() < length_s; });
  return pauses;
}

/// Three gaps in four must agree, and more closely than random ones do in one run of fifty.
std::optional<double> period_of(const std::vector<silence>& pauses) {
  if (pauses.size() < 3) return std::nullopt;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < pauses.size(); ++i) gaps.push_back(pauses[i].from_s - pauses[i - 1].from_s);
  const double median = metrics::estimate_median(gaps).median;
  const double needed = std::ceil(0.75 * static_cast<double>(gaps.size()));
  const double tolerance = std::min(std::pow(0.02, 1 / (needed - 1)) / 2, 0.1) * median;
  std::erase_if(gaps, [&](double gap) { return std::abs(gap - median) > tolerance; });
  const auto agreeing = static_cast<double>(gaps.size());
  if (agreeing < needed) return std::nullopt;
  return std::accumulate(gaps.begin(), gaps.end(), 0.0) / agreeing;
}

std::vector<double> lengths_of(const std::vector<silence>& pauses) {
  std::vector<double> lengths(pauses.size());
  std::ranges::transform(pauses, lengths.begin(), &silence::length_s);
  std::sort(lengths.begin(), lengths.end());
  return lengths;
}

}  // namespace

std::vector<silence> find_pauses(const metrics::run_result& result) {
  if (result.tail.silences.stretches.empty()) return {};
  const long_waits waits(result);
  const std::vector<silence> silences = lone_silences(result, waits.median_s());
  std::vector<double> expected;
  expected.reserve(silences.size());
  for (const silence& each : silences)
    expected.push_back(expected_by_chance(each, waits, result.tail.silences.users));

  // With few users, no one silence is rare enough, but several together are.
  std::vector<double> ranked = expected;
  std::sort(ranked.begin(), ranked.end());
  double most_expected = -1;
  for (std::size_t count = 1; count <= ranked.size(); ++count) {
    const double mean = ranked[count - 1];
    if (mean < 1 && metrics::poisson_tail(count, mean) < pause_significance) most_expected = mean;
  }
  std::vector<silence> proven;
  for (std::size_t i = 0; i < silences.size(); ++i) {
    if (expected[i] <= most_expected) proven.push_back(silences[i]);
  }
  if (proven.empty()) return {};
  // Leaving out one that is as long as those would falsify their period.
  const double alike_s = 0.8 * metrics::estimate_median(lengths_of(proven)).median;
  std::vector<silence> pauses;
  for (std::size_t i = 0; i < silences.size(); ++i) {
    if (expected[i] <= most_expected || silences[i].length_s() >= alike_s) pauses.push_back(silences[i]);
  }
  return pauses;
}

pause_series main_series(const std::vector<silence>& pauses) {
  const std::vector<double> lengths = lengths_of(pauses);
  // A machine's own short hiccups fall between the pauses that recur.
  const double third_longest = lengths[lengths.size() - std::min<std::size_t>(lengths.size(), 3)];
  pause_series found;
  for (const double least_s : {third_longest / 2, 0.0}) {
    found.pauses = at_least(least_s, pauses);
    found.period_s = period_of(found.pauses);
    if (found.period_s) break;
  }
  if (!found.period_s) found.pauses = at_least(lengths.back() / 2, pauses);
  found.length_s = metrics::estimate_median(lengths_of(found.pauses)).median;
  return found;
}

}  // namespace cowrk::analysis
