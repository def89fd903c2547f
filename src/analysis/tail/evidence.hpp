#pragma once

#include "analysis/tail/traits.hpp"

// Tells a trait that goes with slowness from one that only happens to.
namespace cowrk::analysis {

/// Whether chance would make the trait so common in the tail less often than `significance`.
bool is_beyond_chance(const trait& suspect, const tail& slow, const observations& seen, double significance);

struct contrast {
  double share_of_slow = 0;
  double share_of_all = 0;
  /// The part of the tail that is owed to the trait, beyond what its being common accounts for.
  double excess = 0;
};

/// Nothing unless the trait is much commoner in the tail, and the tail much slower than those without it.
std::optional<contrast> contrast_of(const trait& suspect, const tail& slow, const observations& seen);

}  // namespace cowrk::analysis
