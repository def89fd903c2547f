#pragma once

#include "analysis/regression_limits.hpp"
#include "metrics/run_result.hpp"

// The load of `versus` that misses a build, and goes to a server that the other's load goes to as well. It is
// as fast for both, and so pulls each ratio towards one.
namespace cowrk::analysis {

/// Its share of one build's arrivals. `rival_server` is the other build's own, as host and port.
double shared_share_of(const metrics::run_result& own, const metrics::run_result& rival,
                       const std::string& rival_server);

/// Set if the builds got too little for a pass within `limits` to be about them.
std::optional<metrics::check_verdict> judge_shared_share(double share, const regression_limits& limits);

/// It names no server, since a URL may come from a secret.
std::string describe_shared_share(double share);

}  // namespace cowrk::analysis
