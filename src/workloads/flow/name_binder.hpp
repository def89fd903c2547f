#pragma once

#include "workloads/flow/program.hpp"

namespace cowrk::flows {

/// Loads the data, and ties each placeholder of the steps to a capture or a column. It makes the slots, and
/// takes from each step the run's headers whose values it cannot have yet. Throws a setup_error.
void bind_names(program& flows);

}  // namespace cowrk::flows
