#include "app/run.hpp"

#include "app/job.hpp"
#include "app/script_exit.hpp"
#include "secrets/filter.hpp"

namespace cowrk::app {
namespace {

/// A script's last words come after the files, which are written again if it fails the run.
void conclude(const context& call, job& prepared, metrics::run_result& result) {
  try {
    prepared.conclude(result, [&](int code) {
      const int final_code = note_script_exit({&result, 1}, code);
      call.out.write_result(result);
      return final_code;
    });
  } catch (const setup_error& problem) {
    result.failure = secrets::mask_text(problem.what());
    call.out.write_result(result);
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
  if (call.peers.leads()) conclude(call, prepared, outcome.result);
  return std::move(outcome.result);
}

}  // namespace cowrk::app
