#include "app/job.hpp"

#include <random>

#include "analysis/diagnosis.hpp"
#include "app/live_view.hpp"
#include "cli/load_flags.hpp"
#include "cli/process.hpp"
#include "cli/read_workload.hpp"
#include "core/number_format.hpp"
#include "core/text.hpp"

namespace cowrk::cli {
namespace {

using namespace std::chrono_literals;

std::string banner(const invocation& call, const engine::plan& plan) {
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
  monitor(const invocation& call, const job& prepared, const run_role& role)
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
    call_.peers.await_start();
    if (job_.start_at) {
      const duration late = std::chrono::system_clock::now() - *job_.start_at;
      if (late > 50ms)
        call_.out.warn(
            {fmt::format("--start-at: setting up took until {:.2f}s after that time", to_seconds(late))});
      sleep_until(*job_.start_at);
    }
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

  const invocation& call_;
  const job& job_;
  const run_role& role_;
  std::optional<live_view> progress_;
};

}  // namespace

std::vector<analysis::check> read_checks(const arguments& given, bool has_scenarios) {
  std::vector<analysis::check> checks;
  given.each("check", [&](const std::string& text) {
    for (analysis::check& parsed : analysis::parse_checks(text)) {
      const bool on_checks = parsed.figure == analysis::check::kind::passed_checks;
      if (!has_scenarios && (on_checks || (!parsed.subject.empty() && !given.has("targets")))) {
        fail("{} needs a C++ scenario; this run has no steps or checks of its own", quote(parsed.text));
      }
      checks.push_back(std::move(parsed));
    }
  });
  return checks;
}

job::job(const invocation& call, arguments given) : has_own_seed(given.has("seed")) {
  std::vector<targets::target> targets = read_targets(given);
  plan = read_plan(given);
  if (const auto assigned = call.peers.shard()) {
    if (given.has("shard")) fail("--shard cannot be used here: each rank is a shard already");
    plan.shard = *assigned;
  }
  if (plan.connections < plan.shard.count) {
    fail("--connections: {} are too few for {} processes; each needs one", plan.connections,
         plan.shard.count);
  }
  if (given.has("debug")) {
    plan = plan.for_one_user();
    plan.length = plan.length.value_or(10s);
  }
  given.read("start-at", start_at,
             [](std::string_view text) { return parse_start_time(text, std::chrono::system_clock::now()); });
  checks = read_checks(given, runs_scenarios(given, call.built_in));
  settings = describe_settings(given, plan);
  work = read_workload(given, plan, std::move(targets), call.built_in);
}

engine::run_outcome execute(const invocation& call, job& prepared, const run_role& role) {
  // Otherwise a second run would send the first one's UUIDs again.
  if (!prepared.has_own_seed) prepared.plan.seed = std::random_device()();
  // Connections are opened only shortly before, so that the server does not drop them as idle.
  if (prepared.start_at) sleep_until(*prepared.start_at - 3s);

  engine::run_outcome outcome;
  {
    monitor watcher(call, prepared, role);
    outcome = engine::run(prepared.plan, *prepared.work, watcher);
    outcome.result.origin.command_line = call.command_line;
    outcome.result.settings = prepared.settings;
    outcome = call.peers.combine(std::move(outcome));
    watcher.log(nullptr);
  }
  metrics::run_result& result = outcome.result;
  if (outcome.failure.empty()) {
    for (std::string& warning : analysis::diagnose(result, prepared.users(result)))
      result.warnings.push_back(std::move(warning));
  } else {
    result.interrupted = true;
  }
  const std::uint64_t wanted =
      engine::partition_of(result.shard).share_of(prepared.plan.requests.value_or(0));
  if (prepared.plan.length && !result.interrupted && result.requests.sent < wanted) {
    result.warnings.push_back(fmt::format("the time was up after {} of the {} requests; set a longer -d",
                                          result.requests.sent, wanted));
  }
  result.checks = analysis::apply_checks(prepared.checks, result);
  return outcome;
}

report::text_options read_text_options(const arguments& given) {
  return {given.has("latency") || given.has("u_latency"), given.has("u_latency"), given.has("details")};
}

void print_result(outputs& out, const metrics::run_result& result, const report::text_options& options) {
  out.print(report::format_report(result, options));
  out.print_always(report::format_verdicts(result.checks));
  out.warn(result.warnings);
}

int exit_code_for(const metrics::run_result& result) {
  const auto failed = [](const metrics::check_verdict& check) { return !check.passed; };
  if (std::any_of(result.checks.begin(), result.checks.end(), failed)) return exit_check_failed;
  return result.requests.responses == 0 ? exit_no_response : exit_success;
}

}  // namespace cowrk::cli
