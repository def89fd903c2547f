#pragma once

#include "engine/plan.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::grpc {

/// Asks the run's server to describe the method. It blocks, on a connection of its own that no figure holds.
/// `files` may have types that the server lacks.
std::shared_ptr<const wire::grpc_method> reflect_method(const engine::plan& run, const method_name& name,
                                                        const wire::grpc_schema& files);

/// The method as `files` describe it, or else as the server does.
std::shared_ptr<const wire::grpc_method> find_method(const engine::plan& run, const method_name& name,
                                                     const wire::grpc_schema& files);

/// Makes the plan's requests calls of that method. The body stays JSON.
void aim_at_method(engine::plan& run, const method_name& name, const schema_files& files);

}  // namespace cowrk::grpc
