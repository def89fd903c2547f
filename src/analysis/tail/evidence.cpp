#include "analysis/tail/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/distributions.hpp"

namespace cowrk::analysis {
namespace {

/// What the test of episodes must reach. It only backs the other up, so it need not allow for many tries.
constexpr double episode_significance = 0.003;
constexpr std::uint64_t fewest_episodes = 3;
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

/// Fisher's exact test.
double chance_of(const count_of_holders& slow, const count_of_holders& usual) {
  return metrics::hypergeometric_tail(slow.holders, slow.all, slow.holders + usual.holders,
                                      slow.all + usual.all);
}

}  // namespace

bool is_beyond_chance(const trait& suspect, const tail& slow, const observations& seen, double significance) {
  const auto is_open = [&](observed index) {
    return !seen.all[index].was_caught && !seen.all[index].is_explained;
  };
  // Only requests of the time in which the trait occurs are compared. Otherwise a slow second would be blamed
  // on its Date, and the peak of a ramp on the connections that came last.
  double from_s = INFINITY;
  double until_s = 0;
  for (const auto* side : {&slow.slow, &slow.usual}) {
    for (const observed index : *side) {
      if (!is_open(index) || !suspect.is_held_by(index)) continue;
      from_s = std::min(from_s, seen.request(index).due_s);
      until_s = std::max(until_s, seen.request(index).due_s);
    }
  }
  const auto is_compared = [&](observed index) {
    return is_open(index) && seen.request(index).due_s >= from_s && seen.request(index).due_s <= until_s;
  };
  count_of_holders usual;
  for (const observed index : slow.usual) {
    if (is_compared(index)) usual.add(suspect.is_held_by(index));
  }

  // Requests that were slow together on one connection are one piece of evidence. So may all be that were
  // slow at the same time, so the trait must also hold up among episodes that do not overlap.
  count_of_holders apart;
  count_of_holders episodes;
  double episode_end_s = 0;
  std::array<observed, metrics::request_sample::depth> counted{};
  for (const observed index : slow.slow) {
    const metrics::sampled_request& own = seen.request(index);
    const auto is_together = [&](observed earlier) {
      return seen.request(earlier).connection == own.connection && seen.request(earlier).end_s() > own.due_s;
    };
    if (!is_compared(index) || std::ranges::any_of(std::span(counted).first(apart.all), is_together))
      continue;
    counted.at(apart.all) = index;
    apart.add(suspect.is_held_by(index));
    if (own.due_s < episode_end_s) continue;
    episodes.add(suspect.is_held_by(index));
    episode_end_s = own.end_s();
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
