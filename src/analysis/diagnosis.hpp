#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metrics/run_result.hpp"

namespace cowrk::engine {

enum class bottleneck : std::uint8_t { none, generator, connections, server };

std::string_view name_of(bottleneck limit);

/// What kept a run from sending on time or from being answered in time, if anything did.
/// `users` is how many requests it could have open at once.
bottleneck find_bottleneck(const metrics::run_result& result, std::uint64_t users);

/// What the reader of the figures has to know, each with its mend.
std::vector<std::string> diagnose(const metrics::run_result& result, std::uint64_t users);

}  // namespace cowrk::engine
