#include "app/job.hpp"

#include <random>
#include <thread>

#include "analysis/caveats.hpp"
#include "analysis/diagnosis.hpp"
#include "app/live_view.hpp"
#include "app/secrets.hpp"
#include "core/errors.hpp"
#include "core/number_format.hpp"
#include "core/text.hpp"
#include "engine/limits.hpp"
#include "workloads/fixed/fixed_workload.hpp"
#include "workloads/lua/lua_workload.hpp"
#include "workloads/scenario/scenario_loader.hpp"

namespace cowrk::app {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<engine::workload> load_workload(const engine::plan& plan, workload_options what) {
  if (const auto* requests = std::get_if<targets::request_options>(&what))
    return targets::make_request_workload(plan, *requests);
  if (auto* script = std::get_if<lua_script>(&what))
    return lua::make_lua_workload(script->path, std::move(script->args));
  if (auto* cpp = std::get_if<cpp_scenarios>(&what)) {
    const auto* path = std::get_if<std::string>(&cpp->source);
    return scenarios::make_scenario_workload(
        path != nullptr ? scenarios::load_scenarios(*path) : std::get<scenarios::scenario_set>(cpp->source),
        std::move(cpp->options));
  }
  return fixed::make_fixed_workload();
}

std::string banner(const context& call, const engine::plan& plan) {
  std::uint64_t threads = engine::local_threads(plan);
  std::uint64_t connections = engine::local_connections(plan);
  if (call.peers.shard()) {
    connections = plan.connections;
    threads = 0;
    for (std::uint64_t i = 0; i < plan.shard.count; ++i) {
      threads += std::min(plan.threads, engine::partition{i, plan.shard.count}.share_of(connections));
    }
  }
  const std::string length = plan.length ? format_length(to_seconds(*plan.length))
                                         : fmt::format("{}-request", plan.requests.value_or(0));
  return report::format_banner(length, plan.shown_url, threads, connections);
}

class monitor final : public engine::run_observer {
 public:
  monitor(const context& call, const job& prepared, const run_role& role)
      : call_(call), job_(prepared), role_(role) {
    if (call.shows_progress) progress_.emplace(prepared.plan, role.label);
  }

  void log(const metrics::interval* ended) {
    for (const metrics::interval& whole : call_.peers.exchange(ended)) {
      if (role_.is_only) call_.out.log(whole);
    }
  }

 private:
  void before_start(const engine::plan& plan) override {
    fail_if_interrupted();
    call_.peers.await_start();
    if (job_.start_at) {
      const duration late = std::chrono::system_clock::now() - *job_.start_at;
      if (late > 50ms)
        call_.out.warn(
            {fmt::format("--start-at: setting up took until {:.2f}s after that time", to_seconds(late))});
      std::this_thread::sleep_until(*job_.start_at);
    }
    defer_interrupts();
    if (!role_.is_only) return;
    call_.out.print(banner(call_, plan));
    call_.out.start_logs(to_seconds(std::chrono::system_clock::now().time_since_epoch() + plan.warmup));
  }

  void on_slice(const metrics::slice& latest) override {
    if (progress_) progress_->add(latest);
  }
  void on_interval(const metrics::interval& ended) override { log(&ended); }
  void on_tick(duration elapsed) override {
    log(nullptr);
    if (progress_) progress_->draw(elapsed);
  }
  bool wants_stop() override { return interrupted || call_.out.has_failed() || call_.peers.stop_requested(); }

  const context& call_;
  const job& job_;
  const run_role& role_;
  std::optional<live_view> progress_;
};

}  // namespace

job::job(run_options options)
    : plan(std::move(options.plan)),
      work(load_workload(plan, std::move(options.workload))),
      checks(mask_checks(std::move(options.checks))),
      settings(std::move(options.settings)),
      has_own_seed(options.has_own_seed),
      start_at(options.start_at) {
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
      outcome = engine::run(prepared.plan, *prepared.work, watcher);
    } catch (const setup_error&) {
      // A signal between two runs is no failure. Other ranks, though, learn of it only as one.
      if (!interrupted || role.is_only || call.peers.shard()) throw;
      outcome.result.interrupted = true;
      return outcome;
    }
    outcome.result.origin.command_line = call.command_line;
    outcome.result.settings = prepared.settings;
    outcome = call.peers.combine(std::move(outcome));
    watcher.log(nullptr);
  }
  metrics::run_result& result = outcome.result;
  if (outcome.failure.empty()) {
    for (std::string& warning : analysis::diagnose(result, prepared.users(result)))
      result.warnings.push_back(std::move(warning));
    for (std::string& warning : analysis::caveats_of(result)) result.warnings.push_back(std::move(warning));
  } else {
    result.interrupted = true;
  }
  const std::uint64_t wanted =
      engine::partition_of(result.shard).share_of(prepared.plan.requests.value_or(0));
  if (prepared.plan.length && !result.interrupted && result.requests.sent < wanted) {
    result.warnings.push_back(fmt::format("the time was up after {} of the {} requests; set a longer -d",
                                          result.requests.sent, wanted));
  }
  mask_result(result);
  result.checks = analysis::apply_checks(prepared.checks, result);
  return outcome;
}

}  // namespace cowrk::app
