#pragma once

#include "engine/workload.hpp"
#include "workloads/flow/observer.hpp"

namespace cowrk::flows {

/// Throws a setup_error for a mistake in the flows. Without a `watcher`, --debug brings its own.
std::unique_ptr<engine::workload> make_flow_workload(const engine::plan& plan, flow_options options,
                                                     std::unique_ptr<observer> watcher = nullptr);

}  // namespace cowrk::flows
