#include "app/run.hpp"

#include "app/exit_code.hpp"
#include "app/job.hpp"
#include "app/text_secrets.hpp"

namespace cowrk::app {
namespace {

/// A script's last words come after the files, which are written again if it fails the run.
void conclude(const context& call, engine::workload& work, metrics::run_result& result) {
  const auto fail_run = [&](std::string_view reason) {
    result.failure = mask_text(reason);
    call.out.write_result(result);
  };
  try {
    work.conclude(result, [&](int code) -> int {
      if (code == exit_success) return exit_code_for(result) == exit_check_failed ? exit_check_failed : code;
      fail_run(fmt::format("the script exited with {}", code));
      return code;
    });
  } catch (const setup_error& problem) {
    fail_run(problem.what());
    throw;
  }
}

}  // namespace

metrics::run_result run_once(const context& call, run_options options) {
  job prepared(std::move(options));
  engine::run_outcome outcome = execute(call, prepared, {});
  call.out.print_result(outcome.result);
  call.out.write_result(outcome.result);
  call.out.finish(outcome.failure);
  if (call.peers.leads()) conclude(call, *prepared.work, outcome.result);
  return std::move(outcome.result);
}

}  // namespace cowrk::app
