#pragma once

#include <string>

#include "metrics/run_result.hpp"

// Whether the generator itself spoiled a run, and how.
namespace cowrk::analysis {

/// Whether the time that the generator lost accounts for at least half of a delay of that length.
bool hold_up_explains(const metrics::run_result& result, double delay_us);

/// Whether it lost so much time that this bears on the figures, whatever else happened.
bool was_held_up_badly(const metrics::run_result& result);

std::string describe_hold_up(const metrics::run_result& result);
std::string describe_lag(const metrics::run_result& result);
std::string describe_saturation(const metrics::run_result& result);

}  // namespace cowrk::analysis
