#include "app/live_view.hpp"
#include "cli/commands.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "cli/process.hpp"
#include "serve/server.hpp"

namespace cowrk::cli {
namespace {

/// Starts the server of --self, and makes its URL the first operand.
std::unique_ptr<serve::embedded_server> start_own_server(arguments& given) {
  if (!given.has("self")) return nullptr;
  if (!given.operands.empty() && net::is_absolute_url(given.operands.front()))
    fail("--self takes the place of a URL; give only one");
  serve::server_options options;
  io::settle_executor(options.executor);
  auto server = std::make_unique<serve::embedded_server>(options);
  given.operands.insert(given.operands.begin(), fmt::format("http://{}/", server->authority()));
  return server;
}

int run_once(const invocation& call) {
  job prepared(call, call.given);
  const engine::run_outcome outcome = execute(call, prepared, {});
  print_result(call.out, outcome.result, read_text_options(call.given));
  call.out.write_result(outcome.result);
  call.out.finish(outcome.failure);
  if (call.peers.leads()) prepared.work->conclude(outcome.result);
  return exit_code_for(outcome.result);
}

}  // namespace

int cowrk_command(const std::vector<std::string>& words, cluster& peers) {
  if (!words.empty()) {
    const std::vector<std::string> rest(words.begin() + 1, words.end());
    if (words.front() == "compare") return compare_command(rest);
    if (words.front() == "report") return report_command(rest);
    if (words.front() == "merge") return merge_command(rest);
  }
  arguments given(load_command(), words);
  if (answer_manual_flags(load_command(), given)) return exit_success;

  std::vector<std::string> command_line = mask_secrets(words, given);
  command_line.insert(command_line.begin(), "cowrk");
  outputs out(given, peers.leads());
  const auto own_server = start_own_server(given);
  const scenarios::scenario_set built_in = scenarios::take_registered();
  const bool shows_progress =
      peers.leads() && !given.has("quiet") && !given.has("debug") && live_view::is_possible();
  const invocation call{given, std::move(command_line), peers, out, built_in, shows_progress};
  if (given.has("find-rate")) return search_command(call);
  return given.has("sweep") || given.has("repeat") ? sweep_command(call) : run_once(call);
}

}  // namespace cowrk::cli
