#pragma once

#include "app/options.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

/// Reads --targets, if it is given. With no URL among the operands, the file's first one becomes it.
targets::shared_targets read_targets(arguments& given);

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in);

/// What the flags say to send.
app::workload_options read_workload(const arguments& given, const engine::plan& plan,
                                    targets::shared_targets targets, const scenarios::scenario_set& built_in);

}  // namespace cowrk::cli
