#pragma once

#include "analysis/checks.hpp"
#include "app/cluster.hpp"
#include "app/outputs.hpp"
#include "cli/arguments.hpp"
#include "cli/start_time.hpp"
#include "engine/workload.hpp"
#include "report/text_report.hpp"
#include "workloads/scenario/scenario_workload.hpp"

namespace cowrk::cli {

/// What every run of one command has in common.
struct invocation {
  const arguments& given;
  /// With secrets masked.
  std::vector<std::string> command_line;
  cluster& peers;
  outputs& out;
  /// The scenarios that are part of the program, if any.
  const scenarios::scenario_set& built_in;
  bool shows_progress = false;
};

/// A run that is ready to go, any number of times.
struct job {
  /// `given` may differ from the invocation's own flags, as it does in a sweep.
  job(const invocation& call, arguments given);

  engine::plan plan;
  std::unique_ptr<engine::workload> work;
  std::vector<analysis::check> checks;
  std::map<std::string, std::string> settings;
  bool has_own_seed;
  std::optional<wall_time> start_at;

  /// How many requests it can have open at once.
  [[nodiscard]] std::uint64_t users(const metrics::run_result& result) const {
    return result.connections * plan.streams * plan.pipeline;
  }
};

struct run_role {
  /// Whether this is the command's only run, which prints wrk's banner and fills the interval logs.
  bool is_only = true;
  /// What to call it while it runs, if it is one of several.
  std::string label;
};

/// Runs the job, and adds the diagnosis and the checks' verdicts to its result.
engine::run_outcome execute(const invocation& call, job& prepared, const run_role& role);

/// Reads --check. Without `has_scenarios`, a condition that only a scenario could meet is refused.
std::vector<analysis::check> read_checks(const arguments& given, bool has_scenarios);

report::text_options read_text_options(const arguments& given);

/// Prints the report, the verdicts and the warnings.
void print_result(outputs& out, const metrics::run_result& result, const report::text_options& options);

int exit_code_for(const metrics::run_result& result);

}  // namespace cowrk::cli
