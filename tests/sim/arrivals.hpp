#pragma once

#include "engine/plan.hpp"

namespace cowrk::sim {

/// When each of one thread's requests is due, from the start of the warm-up, up to the end of the plan.
/// Throws if the engine's schedule strays from the rates that the plan states.
std::vector<duration> arrivals_of(const engine::plan& plan, std::size_t thread);

}  // namespace cowrk::sim
