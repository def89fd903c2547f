#pragma once

#include "app/cluster.hpp"
#include "app/options.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

/// The run that the flags describe. `built_in` are the program's own scenarios. Throws a setup_error.
app::run_options read_run_options(arguments given, const app::cluster& peers,
                                  const scenarios::scenario_set& built_in);

/// The same for --find-rate, which needs --check.
app::run_options read_search_options(const arguments& given, const app::cluster& peers,
                                     const scenarios::scenario_set& built_in);

/// Reads --check. Without `has_scenarios`, a condition that only a scenario could meet is refused.
std::vector<analysis::check> read_checks(const arguments& given, bool has_scenarios,
                                         std::string_view flag_name = "check");

}  // namespace cowrk::cli
