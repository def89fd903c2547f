#include "app/run.hpp"

#include "app/job.hpp"

namespace cowrk::app {

metrics::run_result run_once(const context& call, run_options options) {
  job prepared(std::move(options));
  engine::run_outcome outcome = execute(call, prepared, {});
  call.out.print_result(outcome.result);
  call.out.write_result(outcome.result, outcome.failure);
  call.out.finish(outcome.failure);
  if (call.peers.leads()) prepared.work->conclude(outcome.result);
  return std::move(outcome.result);
}

}  // namespace cowrk::app
