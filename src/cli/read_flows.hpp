#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"
#include "workloads/flow/flow_options.hpp"

namespace cowrk::cli {

/// Whether the test file has steps.
bool has_flows(const arguments& given);

/// Fills in the constants of a flow's URL. Without one, the server of its first step becomes it.
void complete_flow_url(arguments& given);

/// It fills in the plan's headers, and takes out those that vary.
flows::flow_options read_flow_options(const arguments& given, engine::plan& plan);

}  // namespace cowrk::cli
