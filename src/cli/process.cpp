#include "cli/process.hpp"

#include <csignal>
#include <tuple>

#include "app/exit_code.hpp"
#include "core/clock.hpp"
#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"

namespace cowrk::cli {
namespace {

std::atomic<time_point> interrupted_at;

void on_interrupt(int number) {
  if (!interrupted.exchange(true)) {
    interrupted_at = clock::now();
    return;
  }
  // `timeout` and process groups deliver one interrupt twice, and that must not cost the report.
  if (clock::now() - interrupted_at.load() < std::chrono::seconds(1)) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

int run_program(std::string_view name, int argc, char** argv,
                const std::function<int(std::vector<std::string>)>& body) {
  // Ignored, a closed pipe and a file-size limit become errors that can be explained.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_IGN);
  for (const int number : {SIGINT, SIGTERM}) std::ignore = std::signal(number, on_interrupt);
  try {
    return body({argv + 1, argv + argc});
  } catch (const std::exception& problem) {
    const std::string_view message = problem.what();
    // Programs look for this line of wrk's from its first column.
    print_diagnostic(message.starts_with("unable to ") ? fmt::format("{}\n", message)
                                                       : fmt::format("{}: {}\n", name, message));
    return app::exit_bad_input;
  }
}

}  // namespace cowrk::cli
