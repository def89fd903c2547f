#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "app/versus.hpp"
#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/complete_arguments.hpp"
#include "cli/guides.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "cli/read_outputs.hpp"
#include "cli/read_run.hpp"
#include "cli/read_server.hpp"
#include "cli/withdrawal.hpp"
#include "system/files.hpp"
#include "text/number_format.hpp"
#include "workloads/scenario/crash_report.hpp"

namespace cowrk::cli {
namespace {

constexpr std::array<std::string_view, 2> sides{"old", "new"};
constexpr double default_limit = 0.05;

flag_group versus_flags() {
  return {"The two builds",
          {{"old", 0, "COMMAND", "Start the old server, on the free port {{port}}; or a running one's URL",
            secret_kind::command, filling::none},
           {"new", 0, "COMMAND", "The same for the new server", secret_kind::command, filling::none},
           {"max-regression", 0, "LIMITS", "Exit 3 if it is slower by more: 5%, or cpu=2%,p99=10% (5%)",
            flag::repeats, secret_kind::in_conditions},
           {"round", 0, "TIME", "How long the load goes on between restarts (1s)"}}};
}

/// With all the flags of a run, so that one which does not fit can be refused for what it is.
command whole_syntax() {
  command syntax{"cowrk versus",
                 "tell whether a new build is slower than an old one",
                 {"--old COMMAND --new COMMAND [FLAGS] [PATH]", "--old URL --new URL [FLAGS] [PATH]"},
                 load_command().groups,
                 versus_guide(),
                 {},
                 load_command().habits,
                 cowrk_family};
  syntax.groups.insert(syntax.groups.begin(), versus_flags());
  return syntax;
}

void refuse_misfits(const arguments& given) {
  const flag* entry = given.first_with(barred::in_versus);
  if (entry == nullptr) return;
  given.each(entry->name, [](const std::string& /*value*/) {
    fail("cowrk versus cannot use it, since it loads the servers of --old and --new in many short runs");
  });
}

bool is_url(const std::string& server) {
  return server.find_first_of(" \t") == std::string::npos &&
         server.find(app::port_placeholder) == std::string::npos &&
         net::is_absolute_url(net::with_implied_scheme(server));
}

/// The arguments of a run against one of the builds.
arguments arguments_for(std::string_view side, const arguments& given) {
  if (!given.has(side))
    fail("versus needs --old and --new, like --{} './app --port {}'", side, app::port_placeholder);
  arguments own = given;
  for (const flag& entry : versus_flags().flags) own.flags.erase(std::string(entry.name));
  given.each(side, [&](const std::string& server) {
    own.server_port = 0;
    if (is_url(server)) {
      own.server_url = net::with_implied_scheme(server);
      return;
    }
    pick_port(own, server);
    if (own.server_port == 0)
      fail("put {} where the command takes its port, or give the URL of a running server",
           app::port_placeholder);
  });
  refuse_misfits(own);
  complete_arguments(own);
  // A test file may have added some.
  refuse_misfits(own);
  return own;
}

bool has_own_shape(const engine::plan& plan) {
  const auto takes_time = [](const engine::stage& each) { return each.length > duration::zero(); };
  return plan.requests || plan.arrival_times || !plan.stages.empty() ||
         std::ranges::any_of(plan.user_stages, takes_time);
}

analysis::regression_limits read_limits(const arguments& given, const arguments& run, bool starts_servers,
                                        bool has_parts) {
  analysis::regression_limits limits;
  if (!given.has("max-regression")) limits.bare = default_limit;
  given.each("max-regression", [&](const std::string& text) {
    analysis::add_limits(run.vars.filled_into(text), limits);
    for (const analysis::limited_figure& each : limits.named) {
      const metrics::figure& figure = each.wanted.figure;
      if (!starts_servers && figure.is_statistic() && figure.statistic.source->group() == "server")
        fail("{} is known only of servers that cowrk starts; give commands to --old and --new",
             quote(each.wanted.text));
      if (!has_parts && !each.wanted.subject.empty())
        fail("{} names a step or a target, but this load has none", quote(each.wanted.text));
    }
  });
  return limits;
}

app::versus_options read_versus_options(const arguments& given, std::array<arguments, 2> runs,
                                        const app::cluster& peers) {
  if (peers.shard()) fail("versus cannot run under MPI; use cowrk on its own");
  const bool starts_servers = runs[0].server_port != 0;
  if (starts_servers != (runs[1].server_port != 0))
    fail("--old and --new must both be commands, or both be URLs, or they would not be treated alike");
  given.require_for("start-timeout", starts_servers, "commands for --old and --new");

  app::versus_options options{.is_quiet = runs[0].has("quiet")};
  runs[0].read("duration", options.most, parse_positive_duration);
  given.read("round", options.round, parse_positive_duration);
  const scenarios::scenario_set built_in = scenarios::take_registered();
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const std::string server = given.text(sides[i]);
    // Here it limits the whole comparison, and not one run.
    runs[i].flags.erase("duration");
    app::versus_options::build& build = options.builds[i];
    build = {app::mask_value(secret_kind::command, server), read_run_options(runs[i], peers, built_in)};
    build.run.settings["duration"] = format_length(to_seconds(options.most));
    attach_server(build.run, starts_servers ? read_server(runs[i], fmt::format("the {} server", sides[i]),
                                                          server, options.most)
                                            : nullptr);
  }
  const app::run_options& first = options.builds[0].run;
  options.has_own_shape = has_own_shape(first.plan);
  options.limits = read_limits(given, runs[0], starts_servers,
                               !std::holds_alternative<app::fixed_request>(first.workload));
  return options;
}

}  // namespace

const command& versus_syntax() {
  static const command syntax = [] {
    command shown = whole_syntax();
    for (flag_group& group : shown.groups) {
      std::erase_if(group.flags, [](const flag& entry) { return entry.has(barred::in_versus); });
      for (flag& entry : group.flags) {
        if (entry.name == "duration") entry.help = "The most that the comparison may take (60s)";
      }
    }
    std::erase_if(shown.groups, [](const flag_group& group) { return group.flags.empty(); });
    return shown;
  }();
  return syntax;
}

int versus_command(const std::vector<std::string>& words, app::cluster& peers) {
  const command syntax = whole_syntax();
  const arguments given = parse_or_withdraw(syntax, words, peers);
  if (answer_manual_flags(versus_syntax(), given)) return app::exit_success;

  scenarios::explain_crashes();
  keep_piped_input();
  std::array<arguments, 2> runs{given, given};
  try {
    for (std::size_t i = 0; i < sides.size(); ++i) runs[i] = arguments_for(sides[i], given);
  } catch (const setup_error&) {
    if (peers.leads()) withdraw_outputs(given);
    throw;
  }
  std::vector<std::string> command_line = words;
  command_line.insert(command_line.begin(), {"cowrk", "versus"});
  app::outputs out = open_outputs(runs[0], peers);
  return reporting_failure(out, [&]() -> int {
    app::versus_options options = read_versus_options(given, std::move(runs), peers);
    return app::run_versus({peers, out, mask_command_line(std::move(command_line))}, std::move(options));
  });
}

}  // namespace cowrk::cli
