#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"
#include "workloads/flow/flow_options.hpp"

namespace cowrk::cli {

/// Whether the test file has steps.
bool has_flows(const arguments& given);

/// Refuses the flags that a flow cannot heed, and fills in its URL. Without one, the server of its first step
/// becomes it.
void complete_flow_flags(arguments& given);

/// It fills in the plan's headers, and takes out those that vary.
flows::flow_options read_flow_options(const arguments& given, engine::plan& plan);

}  // namespace cowrk::cli
