#pragma once

#include "engine/workload.hpp"

// Refusing a plan that cannot fit this process. Each throws a setup_error that names the flags.
namespace cowrk::engine {

void require_descriptors(const plan& what, std::size_t origins);

/// Descriptors and memory, before anything is allocated.
void require_room(const plan& what, const workload& work);

}  // namespace cowrk::engine
