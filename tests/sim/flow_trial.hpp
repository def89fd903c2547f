#pragma once

#include "sim/trial.hpp"

namespace cowrk::sim {

/// A flow that logs in, creates something and reads it back. Its steps are named "/login", "/create" and
/// "/read". The first two capture the server's X-Value, and the later ones have those in their targets.
std::unique_ptr<engine::workload> make_watched_flow(const trial& what, const engine::plan& plan);

}  // namespace cowrk::sim
