#include "app/sweep.hpp"

#include <deque>

#include "app/job.hpp"
#include "app/script_exit.hpp"
#include "app/secrets.hpp"
#include "core/errors.hpp"
#include "report/sweep.hpp"
#include "secrets/filter.hpp"
#include "text/hidden_values.hpp"
#include "text/strings.hpp"

namespace cowrk::app {

exit_code run_sweep(const context& call, sweep_options options) {
  std::vector<sweep_options::variant>& variants = options.variants;
  // Every workload is loaded, and so checked, before the first run.
  std::deque<job> jobs;
  for (sweep_options::variant& each : variants) jobs.emplace_back(std::move(each.run));
  for (sweep_options::variant& each : variants) {
    for (auto& [name, value] : each.label) value = without_hidden_values(value, true);
  }

  std::vector<metrics::run_result> runs;
  std::string failure;
  const std::size_t total = options.repeats * variants.size();
  // Round by round, so that a machine whose speed drifts treats every variant alike.
  while (runs.size() < total && failure.empty() && !call.out.has_failed()) {
    const std::size_t index = runs.size() % variants.size();
    const std::string label =
        fmt::format("{}/{} {}", runs.size() + 1, total, metrics::label_of(variants[index].label));
    try {
      engine::run_outcome outcome = execute(call, jobs[index], {false, std::string(trim(label))});
      if (!outcome.failure.empty()) throw setup_error(outcome.failure);
      // --abort-if ends only its own run.
      if (outcome.result.interrupted && (!outcome.result.aborted_by || interrupted)) break;
      outcome.result.variant = variants[index].label;
      runs.push_back(std::move(outcome.result));
      call.out.log_run(runs);
      const auto before_exit = [&](int code) -> int {
        if (runs.size() < total) runs.back().cut_short = "the script ended the sweep";
        const int final_code = note_script_exit(runs, code);
        call.out.write_runs(runs);
        return final_code;
      };
      if (call.peers.leads()) jobs[index].conclude(runs.back(), before_exit);
    } catch (const setup_error& problem) {
      if (runs.empty()) throw;
      failure = fmt::format("run {}: {}", trim(label), problem.what());
    }
  }

  const std::string shortfall = fmt::format("the sweep ended after {} of its {} runs", runs.size(), total);
  if (runs.size() < total) call.out.warn({shortfall});
  if (runs.empty()) {
    metrics::run_result nothing{.cut_short = shortfall};
    nothing.checks = analysis::apply_checks(mask_checks(jobs.front().checks), nothing);
    call.out.write_reports({{"", {&nothing, 1}}});
    call.out.finish();
    return exit_code_for(nothing);
  }
  // The last run carries what became of the sweep, so that a stored file has the same verdict.
  if (runs.size() < total) runs.back().cut_short = shortfall;
  runs.back().failure = secrets::mask_text(failure);
  call.out.print(report::format_sweep(runs, call.out.shows_details()));
  call.out.print_always(report::format_gate(runs));
  call.out.show_findings(runs);
  call.out.warn(report::sweep_warnings(runs));
  call.out.show_typical_failure(runs);
  call.out.write_runs(runs);
  call.out.finish(failure);
  return exit_code_for(runs);
}

}  // namespace cowrk::app
