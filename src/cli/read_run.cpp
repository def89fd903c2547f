#include "cli/read_run.hpp"

#include "cli/complete_arguments.hpp"
#include "cli/load_flags.hpp"
#include "cli/read_flows.hpp"
#include "cli/read_server.hpp"
#include "cli/read_streams.hpp"
#include "cli/read_tls.hpp"
#include "cli/read_views.hpp"
#include "cli/read_workload.hpp"
#include "cli/start_time.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::cli {
namespace {

[[noreturn]] void refuse_as_not_live(const analysis::check& parsed) {
  fail("the figure of {} is known only when a run has ended; use --check", quote(parsed.text));
}

/// For a run without scenarios or flows.
void require_subject(const arguments& given, const analysis::check& parsed, std::string_view flag_name) {
  const bool on_checks = parsed.is_of("checks");
  if (!on_checks && (parsed.subject.empty() || has_targets(given))) return;
  const bool on_timing = parsed.subject.starts_with(analysis::server_timing_prefix);
  const bool is_servers = given.has(on_timing ? "server-timing" : "group-by");
  if (on_timing && !is_servers) fail("{} needs --server-timing", quote(parsed.text));
  if (on_checks || !is_servers) {
    fail("{} needs a C++ scenario or a flow{}; this run has no steps or checks of its own",
         quote(parsed.text), on_checks ? "" : ", or --group-by");
  }
  if (flag_name == "abort-if") refuse_as_not_live(parsed);
}

}  // namespace

std::vector<analysis::check> read_checks(const arguments& given, bool has_scenarios,
                                         std::string_view flag_name) {
  std::vector<analysis::check> checks;
  given.each(flag_name, [&](const std::string& text) {
    for (analysis::check& parsed : analysis::parse_checks(text)) {
      if (!has_scenarios) require_subject(given, parsed, flag_name);
      if (parsed.is_of("goodput.per_second") && !given.has("goodput"))
        fail("{} needs --goodput, to say what is good", quote(parsed.text));
      if (flag_name == "abort-if" && !parsed.is_known_live()) refuse_as_not_live(parsed);
      // A scenario's own metric is a plain number, and only the run shows whether there is one of that name.
      if (!parsed.bare_time.empty() && !(has_scenarios && parsed.plain_bound))
        fail("in {}: {}", quote(parsed.text), missing_unit(parsed.bare_time));
      checks.push_back(std::move(parsed));
    }
  });
  return checks;
}

app::run_options read_run_options(arguments given, const app::cluster& peers,
                                  const scenarios::scenario_set& built_in) {
  aim_at_server(given);
  complete_flow_flags(given);
  targets::shared_targets targets = read_targets(given);
  const bool has_users = runs_scenarios(given, built_in) || has_flows(given);
  complete_request_flags(
      given, given.has("script") || runs_scenarios(given, built_in) || given.has_any(brings::prompts));
  app::run_options options{.plan = read_plan(given), .has_own_seed = given.has("seed"), .vars = given.vars};
  engine::plan& plan = options.plan;
  require_aim(given, plan);
  if (const auto assigned = peers.shard()) {
    if (given.has("shard")) fail("--shard cannot be used here: each rank is a shard already");
    plan.shard = *assigned;
  }
  if (plan.connections < plan.shard.count) {
    fail("--connections: {} are too few for {} processes; each needs one", plan.connections,
         plan.shard.count);
  }
  protect_private_data(given, targets, has_users, plan.network.tls);
  read_replay(given, plan, targets);
  if (given.has("debug")) {
    plan = plan.for_one_user();
    plan.length = plan.length.value_or(std::chrono::seconds(10));
    plan.trace = has_users ? client::tracing::misses : client::tracing::exchanges;
    if (plan.trace == client::tracing::exchanges) {
      plan.requests = plan.pipeline = 1;
      plan.abort_on_timeout = true;
    }
  }
  given.require_for("ws-skip", plan.url.is_websocket() || runs_scenarios(given, built_in),
                    "a ws:// or wss:// URL, or a scenario");
  given.read("start-at", options.start_at,
             [](std::string_view text) { return parse_start_time(text, std::chrono::system_clock::now()); });
  options.checks = read_checks(given, has_users);
  options.abort_conditions = read_checks(given, has_users, "abort-if");
  given.each("progress", [&](const std::string& text) {
    options.progress_period = parse_duration(text);
    if (*options.progress_period < std::chrono::milliseconds(100))
      fail("it is too short; use at least 100ms");
    plan.update_period = std::min<duration>(*options.progress_period, std::chrono::seconds(1));
  });
  options.scrapes = read_scrapes(given, plan);
  options.settings = describe_settings(given, plan);
  options.secret_of = secret_of;
  const auto has_expectations = [](const targets::target& each) {
    return each.details && !each.details->expected.empty();
  };
  if (targets && std::ranges::any_of(targets->kinds(), has_expectations))
    options.settings["expect-in-targets"] = "true";
  options.calls = read_grpc_calls(given, has_users);
  options.workload = read_workload(given, plan, std::move(targets), built_in);
  return options;
}

app::run_options read_search_options(const arguments& given, const app::cluster& peers,
                                     const scenarios::scenario_set& built_in) {
  given.require_for("find-rate", given.has("check"), "--check to say what passes, like --check 'p99<20ms'");
  return read_run_options(given, peers, built_in);
}

}  // namespace cowrk::cli
