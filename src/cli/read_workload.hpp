#pragma once

#include "app/options.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

bool has_targets(const arguments& given);

/// Reads --targets, or takes those of the test file. With no URL among the operands, the file's first one
/// becomes it.
targets::shared_targets read_targets(arguments& given);

/// With --replay, puts the targets in the order of their times, and gives the plan those times.
void read_replay(const arguments& given, engine::plan& plan, targets::shared_targets& targets);

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in);

/// What the flags say to send. It may add the body's Content-Type to the plan.
app::workload_options read_workload(const arguments& given, engine::plan& plan,
                                    targets::shared_targets targets, const scenarios::scenario_set& built_in);

}  // namespace cowrk::cli
