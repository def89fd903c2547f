#pragma once

#include "core/clock.hpp"
#include "metrics/run_result.hpp"

// How long the slices of `versus` are. Short ones cancel the machine's noise best, but each has to hold
// enough of the load to stand for a long run.
namespace cowrk::analysis {

/// Each slice opens its connections anew, so more of them need a longer one.
duration shortest_slice(std::uint64_t connections);

/// By how much a slice like `trial` has to be longer; one or less if it is long enough.
double shortfall_of(const metrics::run_result& trial, std::uint64_t users);

/// Whether the two paced loads are so light that they would hardly get in each other's way, were they sent at
/// once. Both servers run on the same `server_cpus`.
bool fit_together(const metrics::run_result& of_old, const metrics::run_result& of_new,
                  std::size_t server_cpus);

/// Whether its streams go on for longer than a slice waits for them.
bool is_endless(const metrics::run_result& trial);

/// What keeps the slices that add up to `total` from standing for a long run, if anything does.
std::optional<metrics::check_verdict> shortcoming_of(const metrics::run_result& total);

}  // namespace cowrk::analysis
