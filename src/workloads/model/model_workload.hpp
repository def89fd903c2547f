#pragma once

#include "engine/workload.hpp"
#include "workloads/model/model_options.hpp"

namespace cowrk::model {

/// Sends prompts of those lengths to the plan's URL. It first asks the server how it counts them, and which
/// model it has if that is not given. That is then put into `options`. Throws a setup_error.
std::unique_ptr<engine::workload> make_model_workload(const engine::plan& run, model_options& options);

}  // namespace cowrk::model
