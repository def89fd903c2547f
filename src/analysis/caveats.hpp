#pragma once

#include <string>
#include <vector>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// Warnings about what the counts and the latency hold, where that is not plain from them.
std::vector<std::string> caveats_of(const metrics::run_result& result);

/// For a run with unasked WebSocket messages or surplus datagrams.
std::string describe_mixed_replies(const metrics::run_result& result);

}  // namespace cowrk::analysis
