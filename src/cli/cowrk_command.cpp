#include "app/live_view.hpp"
#include "app/run.hpp"
#include "app/search.hpp"
#include "app/sweep.hpp"
#include "cli/commands.hpp"
#include "cli/complete_arguments.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "cli/read_outputs.hpp"
#include "cli/read_server.hpp"
#include "cli/read_sweep.hpp"
#include "cli/withdrawal.hpp"
#include "serve/server.hpp"
#include "workloads/scenario/crash_report.hpp"

namespace cowrk::cli {
namespace {

/// Starts the server of --self, and makes its URL the first operand.
std::unique_ptr<serve::embedded_server> start_own_server(arguments& given) {
  if (!given.has("self")) return nullptr;
  if (!given.operands.empty() && net::is_absolute_url(given.operands.front()))
    fail("--self takes the place of a URL; give only one");
  serve::server_options options;
  if (given.has("sse") || given.has("llm")) options.kind = serve::service_kind::events;
  // Asking for two threads makes it take only half a share of locked memory.
  io::settle_executor(options.executor, 2);
  auto server = std::make_unique<serve::embedded_server>(options);
  given.operands.insert(given.operands.begin(), fmt::format("http://{}/", server->authority()));
  return server;
}

int run_load(arguments& given, std::vector<std::string> command_line, app::cluster& peers,
             app::outputs& out) {
  const auto own_server = start_own_server(given);
  const scenarios::scenario_set built_in = scenarios::take_registered();
  const bool shows_progress =
      peers.leads() && !given.has("quiet") && !given.has("debug") && app::live_view::is_possible();
  const app::context call{peers, out, mask_command_line(std::move(command_line)), shows_progress};
  const std::shared_ptr<app::server_under_test> server = read_server(given, peers);
  if (given.has("sweep") || given.has("repeat")) {
    app::sweep_options sweep = read_sweep_options(given, peers, built_in);
    for (app::sweep_options::variant& each : sweep.variants) attach_server(each.run, server);
    return app::run_sweep(call, std::move(sweep));
  }
  const bool searches = given.has("find-rate");
  app::run_options run =
      searches ? read_search_options(given, peers, built_in) : read_run_options(given, peers, built_in);
  attach_server(run, server);
  return searches ? app::run_search(call, std::move(run))
                  : app::exit_code_for(app::run_once(call, std::move(run)));
}

}  // namespace

int cowrk_command(const std::vector<std::string>& words, app::cluster& peers) {
  if (!words.empty()) {
    const std::vector<std::string> rest(words.begin() + 1, words.end());
    if (words.front() == "versus") return versus_command(rest, peers);
    if (words.front() == "compare") return compare_command(rest);
    if (words.front() == "report") return report_command(rest);
    if (words.front() == "import") return import_command(rest);
    if (words.front() == "merge") return merge_command(rest);
  }
  arguments given = parse_or_withdraw(load_command(), words, peers);
  if (answer_manual_flags(load_command(), given)) return app::exit_success;

  scenarios::explain_crashes();
  keep_piped_input();
  try {
    pick_port(given, given.text("server"));
    complete_arguments(given);
  } catch (const setup_error&) {
    if (peers.leads()) withdraw_outputs(given);
    throw;
  }
  std::vector<std::string> command_line = words;
  command_line.insert(command_line.begin(), "cowrk");
  app::outputs out = open_outputs(given, peers);
  return reporting_failure(out, [&] { return run_load(given, std::move(command_line), peers, out); });
}

}  // namespace cowrk::cli
