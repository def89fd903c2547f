#pragma once

#include "sim/arrival_view.hpp"

namespace cowrk::sim {

/// Throws a setup_error unless each user of the trial's flow has sent just what docs/flows.md says that it
/// should, given how its earlier requests ended.
void check_flow(const std::vector<arrival_view>& views);

}  // namespace cowrk::sim
