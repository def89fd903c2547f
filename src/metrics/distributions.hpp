#pragma once

#include <cstdint>

// Boost.Math has these, but it runs its functions once before `main`, which costs every run a part of its
// memory.
namespace cowrk::metrics {

/// The chance that a standard normal variable is above `z`.
double normal_tail(double z);

/// The value that a variable exceeds with that chance, which must be at most a half.
double normal_bound(double chance);
double student_bound(std::uint64_t degrees_of_freedom, double chance);

/// The chance of at least `hits` in `trials`, for more hits than expected.
double binomial_tail(std::uint64_t hits, std::uint64_t trials, double chance_of_hit);
/// The same for a count with that mean.
double poisson_tail(std::uint64_t hits, double mean);
/// The chance of at least `hits` in `drawn` from `all`, of which so many are `marked`.
double hypergeometric_tail(std::uint64_t hits, std::uint64_t drawn, std::uint64_t marked, std::uint64_t all);

}  // namespace cowrk::metrics
