#pragma once

#include "cli/arguments.hpp"
#include "load/workload.hpp"
#include "requests/target_list.hpp"
#include "scenario/scenario_workload.hpp"

namespace cowrk::cli {

/// Reads --targets, if it is given. With no URL among the operands, the file's first one becomes it.
std::vector<requests::target> read_targets(arguments& given);

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in);

/// What the flags say to send. Scripts and files are read, and scenarios compiled, here.
std::unique_ptr<load::workload> read_workload(const arguments& given, const load::plan& plan,
                                              std::vector<requests::target> targets,
                                              const scenarios::scenario_set& built_in);

}  // namespace cowrk::cli
