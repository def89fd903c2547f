#include "cli/process.hpp"

#include <csignal>
#include <tuple>

#include "app/exit_code.hpp"
#include "core/errors.hpp"
#include "system/descriptor.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "system/memory.hpp"
#include "text/data_table.hpp"
#include "text/hidden_values.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {

int run_program(std::string_view name, int argc, char** argv,
                const std::function<int(std::vector<std::string>)>& body) {
  fill_standard_descriptors();
  explain_failed_allocations();
  // Ignored, a closed pipe and a file-size limit become errors that can be explained.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_IGN);
  // A parent may have left it ignored, and the compiler's exit status would then be lost.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  exit_on_interrupt(fmt::format("{}: interrupted during the set-up; there is no result\n", name),
                    app::exit_bad_input);
  try {
    std::vector<std::string> words(argv + 1, argv + argc);
    // "help compare" is "compare --help".
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    return body(std::move(words));
  } catch (const std::exception& problem) {
    std::string message = without_hidden_values(problem.what());
    if (const auto* const missing = dynamic_cast<const missing_column*>(&problem))
      message += fmt::format(" (the header has {})", quote(missing->header));
    // Programs look for this line of wrk's from its first column.
    print_diagnostic(message.starts_with("unable to ") ? fmt::format("{}\n", message)
                                                       : fmt::format("{}: {}\n", name, message));
    return app::exit_bad_input;
  }
}

}  // namespace cowrk::cli
