#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cowrk::cli {

/// Prepares the process and calls `body` with the words after the program's name.
/// SIGINT and SIGTERM end it with exit code 1, until `body` calls `defer_interrupts`.
/// An exception becomes one line on standard error, and exit code 1.
int run_program(std::string_view name, int argc, char** argv,
                const std::function<int(std::vector<std::string>)>& body);

}  // namespace cowrk::cli
