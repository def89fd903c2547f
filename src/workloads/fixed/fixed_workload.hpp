#pragma once

#include "engine/workload.hpp"

namespace cowrk::fixed {

/// Sends the one request that the plan describes, or for raw TCP and UDP one message.
std::unique_ptr<engine::workload> make_fixed_workload();

}  // namespace cowrk::fixed
