#pragma once

#include "sim/trial.hpp"

namespace cowrk::sim {

/// The trial's scripts, as real scenarios. It refers to the trial.
std::unique_ptr<engine::workload> make_scripted_workload(const trial& what);

}  // namespace cowrk::sim
