#pragma once

#include <span>

#include "metrics/run_result.hpp"

namespace cowrk::report {

/// Such as "wrong_json in login at 1.20s: expected /state=ok".
std::string failure_title(const metrics::failure_sample& sample);
/// The request behind "> ", and what came behind "< ". It has no control characters but line breaks.
std::string failure_exchange(const metrics::failure_sample& sample);
/// Each under a blank line, indented.
std::string format_failures(std::span<const metrics::failure_sample> samples);

/// If most responses were wrong: a sample of the commonest kind, with a line that says so. Otherwise nothing.
std::string format_typical_failure(const metrics::run_result& result);

}  // namespace cowrk::report
