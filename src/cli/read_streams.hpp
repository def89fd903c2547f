#pragma once

#include "app/options.hpp"
#include "cli/arguments.hpp"

// The flags for event streams, WebSocket and gRPC.
namespace cowrk::cli {

/// Call it once the plan has its URL, its request and its protocol.
void read_streams(const arguments& given, engine::plan& plan);

grpc::schema_files read_schema_files(const arguments& given);

/// Refuses the flags that do not go with the workload.
std::optional<app::grpc_calls> read_grpc_calls(const arguments& given, bool has_scenarios);

}  // namespace cowrk::cli
