#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

enum class bottleneck : std::uint8_t { none, generator, connections, server, unknown };

std::string_view name_of(bottleneck limit);

/// What kept a run from sending on time or from being answered in time, if anything did.
/// It is `unknown` if something did, but the evidence fits more than one cause.
/// `users` is how many requests it could have open at once.
bottleneck find_bottleneck(const metrics::run_result& result, std::uint64_t users);

/// Warnings that bear on how to read the figures, each with what to do about it.
std::vector<std::string> diagnose(const metrics::run_result& result, std::uint64_t users);

}  // namespace cowrk::analysis
