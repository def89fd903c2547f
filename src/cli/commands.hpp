#pragma once

#include "app/cluster.hpp"

// Each returns the exit code, or throws a setup_error.
namespace cowrk::cli {

/// The whole of `cowrk`. `words` follow the program's name.
int cowrk_command(const std::vector<std::string>& words, app::cluster& peers);
/// The whole of `cowrk-serve`.
int serve_command(const std::vector<std::string>& words);

/// Compares two builds. `words` follow the verb.
int versus_command(const std::vector<std::string>& words, app::cluster& peers);

// These work on result files. `words` follow the verb.
int compare_command(const std::vector<std::string>& words);
int report_command(const std::vector<std::string>& words);
int merge_command(const std::vector<std::string>& words);

/// Prints a test file that it makes of another tool's file.
int import_command(const std::vector<std::string>& words);

}  // namespace cowrk::cli
