#pragma once

#include "analysis/tail/traits.hpp"
#include "metrics/run_result.hpp"

// Tells a trait that goes with slowness from one that only happens to.
namespace cowrk::analysis {

inline constexpr std::uint64_t fewest_episodes = 3;

/// Whether chance would make the trait so common in the tail less often than `significance`.
bool is_beyond_chance(const trait& suspect, const tail& slow, const observations& seen, double significance);

/// Under a rate, connections and backends take their turns as evenly as a timer ticks, so a timer can strike
/// the same one each time. Whether the slowness of the trait's holders looks like that.
bool may_be_in_phase(const trait& suspect, const observations& seen, const metrics::run_result& result);

struct contrast {
  double share_of_slow = 0;
  double share_of_all = 0;
  /// The part of the tail that is owed to the trait, beyond what its being common accounts for.
  double excess = 0;
};

/// Nothing unless the trait is much commoner in the tail, and the tail much slower than those without it.
std::optional<contrast> contrast_of(const trait& suspect, const tail& slow, const observations& seen);

}  // namespace cowrk::analysis
