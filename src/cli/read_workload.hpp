#pragma once

#include "cli/arguments.hpp"
#include "engine/workload.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/targets/target_list.hpp"

namespace cowrk::cli {

/// Reads --targets, if it is given. With no URL among the operands, the file's first one becomes it.
std::vector<targets::target> read_targets(arguments& given);

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in);

/// What the flags say to send. Scripts and files are read, and scenarios compiled, here.
std::unique_ptr<engine::workload> read_workload(const arguments& given, const engine::plan& plan,
                                                std::vector<targets::target> targets,
                                                const scenarios::scenario_set& built_in);

}  // namespace cowrk::cli
