#include "analysis/tail/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/distributions.hpp"

namespace cowrk::analysis {
namespace {

using metrics::sampled_request;

/// What the test of episodes must reach. It only backs the other up, so it need not allow for many tries.
constexpr double episode_significance = 0.003;
constexpr double least_excess = 0.15;
constexpr double least_ratio = 1.5;

struct count_of_holders {
  std::uint64_t holders = 0;
  std::uint64_t all = 0;

  void add(bool holds) {
    holders += holds ? 1 : 0;
    ++all;
  }
};

struct time_span {
  double from_s = INFINITY;
  double until_s = 0;

  void cover(double time_s) {
    from_s = std::min(from_s, time_s);
    until_s = std::max(until_s, time_s);
  }
  [[nodiscard]] bool holds(double time_s) const { return time_s >= from_s && time_s <= until_s; }
};

/// Fisher's exact test.
double chance_of(const count_of_holders& slow, const count_of_holders& usual) {
  return metrics::hypergeometric_tail(slow.holders, slow.all, slow.holders + usual.holders,
                                      slow.all + usual.all);
}

/// `later` must not end before `earlier`. Requests that never got an answer end together only as the run
/// does.
bool are_one_episode(const sampled_request& earlier, const sampled_request& later) {
  constexpr double moment_s = 0.02;
  const bool were_released_together = later.has_whole_response && later.end_s() - earlier.end_s() < moment_s;
  return later.due_s < earlier.end_s() &&
         (std::abs(later.due_s - earlier.due_s) < moment_s || were_released_together);
}

/// Of the requests that have the trait, or of those that lack it.
double median_us(const trait& suspect, bool holds, const observations& seen) {
  double half_left = 0;
  for (observed i = 0; i < seen.all.size(); ++i)
    half_left += suspect.is_held_by(i) == holds ? seen.all[i].weight / 2 : 0;
  double found = 0;
  for (observed i = 0; i < seen.all.size() && half_left > 0; ++i) {
    if (suspect.is_held_by(i) != holds) continue;
    half_left -= seen.all[i].weight;
    found = static_cast<double>(seen.request(i).latency_us);
  }
  return found;
}

/// Whether most of those times, which are in order, lie whole periods apart, for a period of two turns or
/// more.
bool keep_a_beat(const std::vector<double>& times_s, double turn_s) {
  constexpr int most_periods_in_a_gap = 16;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < times_s.size(); ++i) gaps.push_back(times_s[i] - times_s[i - 1]);
  for (const double gap : gaps) {
    for (int periods = 1; periods <= most_periods_in_a_gap && gap / periods > 1.7 * turn_s; ++periods) {
      const double period_s = gap / periods;
      const auto fits = [&](double other) {
        return std::abs(std::remainder(other, period_s)) < turn_s / 3 && other > period_s / 2;
      };
      // The gap that gave the period fits it in any case.
      const auto others = static_cast<std::uint64_t>(std::ranges::count_if(gaps, fits)) - 1;
      if (2 * others > gaps.size() &&
          metrics::binomial_tail(others, gaps.size() - 1, std::min(turn_s / period_s, 0.5)) < 1e-3)
        return true;
    }
  }
  return false;
}

}  // namespace

bool may_be_in_phase(const trait& suspect, const observations& seen, const metrics::run_result& result) {
  constexpr std::size_t most_times = 24;
  // The kernel's own ticks delay a request by up to about this.
  constexpr double tick_us = 5000;
  const double others_us = median_us(suspect, false, seen);
  if (median_us(suspect, true, seen) > others_us + std::max((least_ratio - 1) * others_us, 1000.0))
    return false;

  std::vector<double> times_s;
  double holders = 0;
  double slowest_us = 0;
  for (const observed index : suspect.holders) {
    const observation& each = seen.all[index];
    holders += each.weight;
    if (each.weight == 0 || each.was_caught || times_s.size() == most_times) continue;
    const auto latency_us = static_cast<double>(each.request->latency_us);
    // The third, since one or two are slow by any accident.
    if (times_s.size() < fewest_episodes) slowest_us = latency_us;
    if (2 * (latency_us - others_us) > slowest_us - others_us) times_s.push_back(each.request->due_s);
  }
  std::sort(times_s.begin(), times_s.end());
  return holders > 0 &&
         (slowest_us < others_us + tick_us || keep_a_beat(times_s, result.duration_s / holders));
}

bool is_beyond_chance(const trait& suspect, const tail& slow, const observations& seen, double significance) {
  const auto is_open = [&](observed index) {
    return !seen.all[index].was_caught && !seen.all[index].is_explained;
  };
  // Only requests of the time in which the trait occurs are compared. Otherwise a slow second would be blamed
  // on its Date, and the peak of a ramp on the connections that came last.
  time_span begins;
  time_span ends;
  for (const auto* side : {&slow.slow, &slow.usual}) {
    for (const observed index : *side) {
      if (!is_open(index) || !suspect.is_held_by(index)) continue;
      begins.cover(seen.request(index).due_s);
      ends.cover(seen.request(index).end_s());
    }
  }
  // A response's traits are those of the time at which it is made.
  const auto is_compared = [&](observed index) {
    return is_open(index) && begins.holds(seen.request(index).due_s) &&
           (suspect.comes_first() || !seen.request(index).has_whole_response ||
            ends.holds(seen.request(index).end_s()));
  };
  count_of_holders usual;
  for (const observed index : slow.usual) {
    if (is_compared(index)) usual.add(suspect.is_held_by(index));
  }

  // Requests that were slow together on one connection are one piece of evidence. So may all be that began or
  // ended together, so the trait must also hold up among separate episodes.
  count_of_holders apart;
  count_of_holders episodes;
  std::array<const sampled_request*, metrics::request_sample::depth> counted{};
  std::array<const sampled_request*, metrics::request_sample::depth> leaders{};
  for (const observed index : slow.slow) {
    const sampled_request& own = seen.request(index);
    const auto shares_connection = [&](const sampled_request* earlier) {
      return earlier->connection == own.connection && earlier->end_s() > own.due_s;
    };
    const auto shares_episode = [&](const sampled_request* earlier) {
      return are_one_episode(*earlier, own);
    };
    if (!is_compared(index) || std::ranges::any_of(std::span(counted).first(apart.all), shares_connection))
      continue;
    counted.at(apart.all) = &own;
    apart.add(suspect.is_held_by(index));
    if (std::ranges::any_of(std::span(leaders).first(episodes.all), shares_episode)) continue;
    leaders.at(episodes.all) = &own;
    episodes.add(suspect.is_held_by(index));
  }
  return episodes.holders >= fewest_episodes && chance_of(apart, usual) < significance &&
         chance_of(episodes, usual) < episode_significance;
}

std::optional<contrast> contrast_of(const trait& suspect, const tail& slow, const observations& seen) {
  contrast found{slow.share_that([&](observed index) { return suspect.is_held_by(index); })};
  for (const observed index : suspect.holders)
    found.share_of_all += seen.all[index].weight / seen.total_weight;
  found.share_of_all = std::max(found.share_of_all, found.share_of_slow * slow.share_of_run);
  const double own_share = slow.share_that([&](observed index) {
    return suspect.is_held_by(index) && !seen.all[index].was_caught && !seen.all[index].is_explained;
  });
  if (own_share < least_ratio * found.share_of_all || own_share == 0) return std::nullopt;
  found.excess = (own_share - found.share_of_all) / (1 - found.share_of_all);

  // It must not owe its place to a trifle that breaks a tie at the tail's edge.
  const auto holders =
      std::ranges::count_if(slow.slow, [&](observed index) { return suspect.is_held_by(index); });
  if (static_cast<double>(holders) < 1.25 * found.share_of_all * static_cast<double>(slow.slow.size()))
    return std::nullopt;

  // The median of its holders in the tail.
  double half_left = found.share_of_slow / 2;
  std::uint64_t typical_us = slow.from_us;
  for (const tail::member& each : slow.members) {
    if (half_left <= 0 || !suspect.is_held_by(each.index)) continue;
    half_left -= each.share;
    typical_us = seen.request(each.index).latency_us;
  }
  count_of_holders much_quicker;
  for (const observed index : slow.usual) {
    if (suspect.is_held_by(index)) continue;
    much_quicker.add(least_ratio * static_cast<double>(seen.request(index).latency_us) <=
                     static_cast<double>(typical_us));
  }
  if (found.excess < least_excess || 2 * much_quicker.holders <= much_quicker.all) return std::nullopt;
  return found;
}

}  // namespace cowrk::analysis
