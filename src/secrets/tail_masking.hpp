#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::secrets {

/// Masks the sampled requests, and the names that the server gave to groups and metrics. The filter first
/// learns the secrets that those requests bring along.
void mask_tail(metrics::run_result& result);

}  // namespace cowrk::secrets
