#include "app/job.hpp"

#include <random>
#include <thread>

#include "analysis/caveats.hpp"
#include "analysis/diagnosis.hpp"
#include "analysis/tail/findings.hpp"
#include "app/metrics_endpoint.hpp"
#include "app/monitor.hpp"
#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "core/errors.hpp"
#include "engine/limits.hpp"
#include "secrets/filter.hpp"
#include "secrets/tail_masking.hpp"
#include "text/hidden_values.hpp"
#include "text/strings.hpp"
#include "wire/request_writer.hpp"
#include "workloads/fixed/fixed_workload.hpp"
#include "workloads/flow/flow_workload.hpp"
#include "workloads/grpc/reflection.hpp"
#include "workloads/lua/lua_workload.hpp"
#include "workloads/model/model_workload.hpp"
#include "workloads/scenario/scenario_loader.hpp"

namespace cowrk::app {
namespace {

using namespace std::chrono_literals;

/// What it learns from the server goes into `settings`.
std::unique_ptr<engine::workload> load_workload(const engine::plan& plan, workload_options what,
                                                std::map<std::string, std::string>& settings) {
  if (auto* prompts = std::get_if<model::model_options>(&what)) {
    std::unique_ptr<engine::workload> work = model::make_model_workload(plan, *prompts);
    if (!prompts->name.empty()) settings.try_emplace("model", prompts->name);
    return work;
  }
  if (const auto* requests = std::get_if<targets::request_options>(&what))
    return targets::make_request_workload(plan, *requests);
  if (auto* steps = std::get_if<flows::flow_options>(&what))
    return flows::make_flow_workload(plan, std::move(*steps));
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

void learn_secrets_of(const engine::plan& plan) {
  wire::field_list fields = plan.fields_for(plan.url);
  if (plan.network.proxy)
    fields.emplace_back("Proxy-Authorization", wire::basic_credentials(plan.network.proxy->credentials));
  secrets::learn_from_flags(
      fmt::format("GET {} HTTP/1.1\r\n{}\r\n", plan.url.target, wire::field_lines(fields).text));
  // The variants of a sweep share one body.
  thread_local std::weak_ptr<const std::string> searched;
  if (plan.body && plan.body != std::exchange(searched, plan.body).lock())
    secrets::learn_from_flags(*plan.body);
}

engine::plan completed_plan(engine::plan plan, const std::optional<grpc_calls>& calls,
                            server_under_test* server) {
  learn_secrets_of(plan);
  if (server != nullptr && !server->start(plan)) fail_if_interrupted();
  try {
    if (calls) grpc::aim_at_method(plan, calls->method, calls->files);
    if (calls && plan.goodput && !plan.replies.has_events())
      fail("--goodput needs a method that answers with a stream");
  } catch (const setup_error& problem) {
    fail("{}{}", std::string_view(problem.what()).starts_with("--") ? "" : "--grpc: ", problem.what());
  }
  return plan;
}

/// Masks what a server may have had a part in.
void mask_replies(job& prepared, engine::run_outcome& outcome) {
  metrics::run_result& result = outcome.result;
  prepared.teach_secrets();
  for (const std::string& request : std::exchange(result.first_requests, {})) secrets::learn_from(request);
  secrets::mask_failures(result.failures);
  secrets::mask_tail(result);
  mask_steps_of(result.tail);
  outcome.failure = secrets::mask_reply(outcome.failure);
}

/// Empty if the server still runs, or if cowrk cannot know.
std::string obituary_of_server(const job& prepared, bool is_suspected) {
  return prepared.server ? prepared.server->obituary(is_suspected ? 50ms : 0ms) : "";
}

}  // namespace

job::job(run_options options)
    : server(std::move(options.server)),
      plan(completed_plan(std::move(options.plan), options.calls, server.get())),
      work(load_workload(plan, std::move(options.workload), options.settings)),
      checks(std::move(options.checks)),
      abort_conditions(std::move(options.abort_conditions)),
      scrapes(std::move(options.scrapes)),
      progress_period(options.progress_period),
      settings(std::move(options.settings)),
      secret_of(options.secret_of),
      has_own_seed(options.has_own_seed),
      start_at(options.start_at) {
  options.vars.require_use();
  plan.is_gated = !checks.empty();
  work->adapt(plan);
  engine::require_room(plan, *work);
}

void job::teach_secrets() {
  if (!std::exchange(has_taught_secrets, true)) work->teach_secrets();
}

void job::fail_without_secrets(const setup_error& problem) {
  teach_secrets();
  throw setup_error(secrets::without_any_secret(problem.what()));
}

void job::conclude(const metrics::run_result& result, const std::function<int(int)>& before_exit) {
  try {
    work->conclude(result, before_exit);
  } catch (const setup_error& problem) {
    fail_without_secrets(problem);
  }
}

void explain(metrics::run_result& result) {
  result.findings = analysis::explain_tail(result);
  if (result.shard.count == 1) result.tail.keep_only_slowest();
}

engine::run_outcome send_load(const context& call, job& prepared, const run_role& role) {
  // Only now are the secrets of every variant known.
  prepared.checks = mask_checks(std::move(prepared.checks));
  prepared.abort_conditions = mask_checks(std::move(prepared.abort_conditions));
  prepared.plan.shown_url = mask_urls(prepared.plan.shown_url);
  // These two write while the run goes on.
  if (call.out.request_log() != nullptr || prepared.plan.trace != client::tracing::off)
    prepared.teach_secrets();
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
      if (role.in_duet != nullptr) role.in_duet->end_load();
    } catch (const setup_error& problem) {
      if (role.in_duet != nullptr) role.in_duet->end_load();
      if (const std::string death = obituary_of_server(prepared, true); !death.empty())
        throw setup_error(death);
      // A signal between two runs is no failure. Other ranks, though, learn of it only as one.
      if (!interrupted || role.is_only || call.peers.shard()) prepared.fail_without_secrets(problem);
      outcome.result.interrupted = true;
      return outcome;
    }
    const bool is_troubled = !outcome.failure.empty() || outcome.result.errors.of_sockets() > 0;
    if (std::string death = obituary_of_server(prepared, is_troubled); !death.empty())
      outcome.failure = std::move(death);
    if (prepared.server) prepared.server->describe(prepared.plan, outcome.result);
    for (const std::string& word : call.command_line)
      outcome.result.origin.command_line.push_back(without_hidden_values(word, true));
    outcome.result.settings = prepared.settings;
    outcome.result.aborted_by = watcher.aborted_by();
    watcher.end_scraping(outcome.result);
    mask_replies(prepared, outcome);
    if (!prepared.plan.is_slice) explain(outcome.result);
    watcher.end_request_log();
    if (const std::uint64_t lost = outcome.result.dropped_log_lines)
      call.out.note_failure(fmt::format(
          "--log-requests dropped {} lines, because they could not be written fast enough", lost));
    // Only the leader's verdict is written, so it has to hear of this.
    if (!call.peers.leads() && outcome.failure.empty()) outcome.failure = call.out.failures();
    outcome = call.peers.combine(std::move(outcome));
    watcher.finish();
  }
  return outcome;
}

void review(const context& call, const job& prepared, engine::run_outcome& outcome) {
  metrics::run_result& result = outcome.result;
  if (outcome.failure.empty()) {
    for (std::string& warning : analysis::diagnose(result, prepared.users(result)))
      result.warnings.push_back(std::move(warning));
    for (std::string& warning : analysis::caveats_of(result)) result.warnings.push_back(std::move(warning));
  } else {
    result.interrupted = true;
    result.failure = secrets::mask_text(outcome.failure);
  }
  if (result.interrupted && result.failure.empty() && !result.aborted_by && !call.out.has_failed())
    result.cut_short = "a signal ended it early";
  const std::uint64_t wanted =
      engine::partition_of(result.shard).share_of(prepared.plan.requests.value_or(0));
  const std::uint64_t sent =
      result.requests.sent - std::min(result.requests.sent, result.requests.redirected);
  if (prepared.plan.length && !result.interrupted && sent < wanted && !prepared.plan.tries_once()) {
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
}

engine::run_outcome execute(const context& call, job& prepared, const run_role& role) {
  engine::run_outcome outcome = send_load(call, prepared, role);
  if (outcome.result.has_started()) review(call, prepared, outcome);
  return outcome;
}

}  // namespace cowrk::app
