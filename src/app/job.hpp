#pragma once

#include "app/context.hpp"
#include "app/duet.hpp"
#include "app/options.hpp"
#include "engine/workload.hpp"

namespace cowrk::app {

/// A run whose workload is loaded, so that it can be executed any number of times.
struct job {
  /// Starts the server, reads scripts and data files, and compiles scenarios. Throws a setup_error.
  explicit job(run_options options);

  /// Null unless cowrk starts or watches it.
  std::shared_ptr<server_under_test> server;
  engine::plan plan;
  std::unique_ptr<engine::workload> work;
  std::vector<analysis::check> checks;
  std::vector<analysis::check> abort_conditions;
  scrape_options scrapes;
  std::optional<duration> progress_period;
  std::map<std::string, std::string> settings;
  secret_lookup secret_of;
  bool has_own_seed;
  std::optional<wall_time> start_at;
  bool has_taught_secrets = false;

  /// Has the workload tell the filter its secrets, once.
  void teach_secrets();
  /// For an error that may cite a script's text or a row of data.
  [[noreturn]] void fail_without_secrets(const setup_error& problem);
  /// As `workload::conclude`.
  void conclude(const metrics::run_result& result, const std::function<int(int)>& before_exit);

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
  /// It is interrupted then.
  time_point deadline = never;
  /// Null unless another run goes on at the same time.
  duet::part* in_duet = nullptr;
};

/// Makes the findings. Only a shard keeps its sample after that, for the merge.
void explain(metrics::run_result& result);
/// Runs the job. The result has not started if a signal came first.
engine::run_outcome send_load(const context& call, job& prepared, const run_role& role);
/// Adds the diagnosis and the checks' verdicts to what that has measured, and masks it.
void review(const context& call, const job& prepared, engine::run_outcome& outcome);
/// Does both.
engine::run_outcome execute(const context& call, job& prepared, const run_role& role);

}  // namespace cowrk::app
