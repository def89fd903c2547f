#pragma once

#include "app/cluster.hpp"
#include "app/options.hpp"
#include "cli/arguments.hpp"

// The server under test: --server, --watch, and the builds of `versus`.
namespace cowrk::cli {

/// Before `complete_arguments`: if the command asks for a port, picks one, so that the flags may name it too.
void pick_port(arguments& given, std::string_view command);

/// Null without --server and --watch.
std::shared_ptr<app::server_under_test> read_server(const arguments& given, const app::cluster& peers);
/// Without --start-timeout, its start may take no longer than `most`.
std::shared_ptr<app::server_under_test> read_server(const arguments& given, std::string name,
                                                    const std::string& command, duration most);

/// Makes the first operand a whole URL that leads to `given.server_url`, if that is set.
void aim_at_server(arguments& given);

/// Refuses a run whose load would pass by the server that cowrk has picked a port for.
void require_aim(const arguments& given, const engine::plan& plan);

/// Gives the run its server, which may be null.
void attach_server(app::run_options& run, std::shared_ptr<app::server_under_test> server);

}  // namespace cowrk::cli
