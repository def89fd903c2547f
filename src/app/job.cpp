#include "app/job.hpp"

#include <random>
#include <thread>

#include "analysis/caveats.hpp"
#include "analysis/diagnosis.hpp"
#include "app/metrics_endpoint.hpp"
#include "app/monitor.hpp"
#include "app/secrets.hpp"
#include "app/text_secrets.hpp"
#include "core/errors.hpp"
#include "engine/limits.hpp"
#include "text/strings.hpp"
#include "workloads/fixed/fixed_workload.hpp"
#include "workloads/grpc/reflection.hpp"
#include "workloads/lua/lua_workload.hpp"
#include "workloads/scenario/scenario_loader.hpp"

namespace cowrk::app {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<engine::workload> load_workload(const engine::plan& plan, workload_options what) {
  if (const auto* requests = std::get_if<targets::request_options>(&what))
    return targets::make_request_workload(plan, *requests);
  if (auto* script = std::get_if<lua_script>(&what))
    return lua::make_lua_workload(script->path, script->encoding, std::move(script->args));
  if (auto* cpp = std::get_if<cpp_scenarios>(&what)) {
    const auto* path = std::get_if<std::string>(&cpp->source);
    return scenarios::make_scenario_workload(
        path != nullptr ? scenarios::load_scenarios(*path) : std::get<scenarios::scenario_set>(cpp->source),
        std::move(cpp->options));
  }
  return fixed::make_fixed_workload();
}

engine::plan completed_plan(engine::plan plan, const std::optional<grpc_calls>& calls) {
  try {
    if (calls) grpc::aim_at_method(plan, calls->method, calls->files);
    if (calls && plan.goodput && !plan.replies.has_events())
      fail("--goodput needs a method that answers with a stream");
  } catch (const setup_error& problem) {
    fail("{}{}", std::string_view(problem.what()).starts_with("--") ? "" : "--grpc: ", problem.what());
  }
  return plan;
}

}  // namespace

job::job(run_options options)
    : plan(completed_plan(std::move(options.plan), options.calls)),
      work(load_workload(plan, std::move(options.workload))),
      checks(mask_checks(std::move(options.checks))),
      abort_conditions(mask_checks(std::move(options.abort_conditions))),
      progress_period(options.progress_period),
      settings(std::move(options.settings)),
      secret_of(options.secret_of),
      has_own_seed(options.has_own_seed),
      start_at(options.start_at) {
  plan.is_gated = !checks.empty();
  work->adapt(plan);
  engine::require_room(plan, *work);
}

engine::run_outcome execute(const context& call, job& prepared, const run_role& role) {
  // A new seed for each run, so that a repeat does not send the same UUIDs again.
  if (!prepared.has_own_seed) prepared.plan.seed = std::random_device()();
  // Connections are opened only shortly before the start, so that the server does not drop them as idle.
  if (prepared.start_at) std::this_thread::sleep_until(*prepared.start_at - 3s);

  engine::run_outcome outcome;
  {
    monitor watcher(call, prepared, role);
    try {
      fail_if_interrupted();
      prepared.plan.log = watcher.request_queue();
      outcome = engine::run(prepared.plan, *prepared.work, watcher);
    } catch (const setup_error&) {
      // A signal between two runs is no failure. Other ranks, though, learn of it only as one.
      if (!interrupted || role.is_only || call.peers.shard()) throw;
      outcome.result.interrupted = true;
      return outcome;
    }
    outcome.result.origin.command_line = call.command_line;
    outcome.result.settings = prepared.settings;
    outcome.result.aborted_by = watcher.aborted_by();
    for (metrics::failure_sample& sample : outcome.result.failures) mask_failure(sample);
    watcher.end_request_log();
    // Only the leader's verdict is written, so it has to hear of this.
    if (!call.peers.leads() && outcome.failure.empty()) outcome.failure = call.out.failures();
    outcome = call.peers.combine(std::move(outcome));
    watcher.finish();
  }
  metrics::run_result& result = outcome.result;
  if (outcome.failure.empty()) {
    for (std::string& warning : analysis::diagnose(result, prepared.users(result)))
      result.warnings.push_back(std::move(warning));
    for (std::string& warning : analysis::caveats_of(result)) result.warnings.push_back(std::move(warning));
  } else {
    result.interrupted = true;
    result.failure = mask_text(outcome.failure);
  }
  if (result.interrupted && result.failure.empty() && !result.aborted_by && !call.out.has_failed())
    result.cut_short = "a signal ended it early";
  const std::uint64_t wanted =
      engine::partition_of(result.shard).share_of(prepared.plan.requests.value_or(0));
  const std::uint64_t sent =
      result.requests.sent - std::min(result.requests.sent, result.requests.redirected);
  if (prepared.plan.length && !result.interrupted && sent < wanted) {
    result.warnings.push_back(
        fmt::format("the time was up after {} of the {} requests; set a longer -d", sent, wanted));
  }
  mask_result(result);
  mask_settings(result, prepared.secret_of);
  result.checks = analysis::apply_checks(analysis::with_implied(prepared.checks, result), result);
  for (metrics::check_verdict& verdict : analysis::unwatched(prepared.abort_conditions, result))
    result.checks.push_back(std::move(verdict));
  if (result.aborted_by) result.checks.push_back(*result.aborted_by);
  if (call.out.endpoint() != nullptr) call.out.endpoint()->end_run(result);
  return outcome;
}

}  // namespace cowrk::app
