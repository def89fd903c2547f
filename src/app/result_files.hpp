#pragma once

#include "analysis/checks.hpp"
#include "app/exit_code.hpp"
#include "app/outputs.hpp"

// What can be done with stored results. Each function throws a setup_error for a file that it cannot use.
namespace cowrk::app {

/// Masks a stored command line, with its settings and variant. An earlier release may have left secrets in.
using command_line_mask = void (*)(metrics::run_result& result);

struct compare_options {
  std::string old_path;
  std::string new_path;
  bool markdown = false;
  /// A fraction. Without it, nothing counts as a regression.
  std::optional<double> max_regression;
};

struct merge_options {
  std::vector<std::string> paths;
  /// Beside the shards' own.
  std::vector<analysis::check> checks;
  bool allow_missing = false;
  /// The settings in which shards may differ.
  std::vector<std::string> per_machine_settings;
};

exit_code compare_files(outputs& out, const compare_options& options, command_line_mask mask);
/// Prints the results as text, unless `out` writes them to files.
void report_files(outputs& out, const std::vector<std::string>& paths, command_line_mask mask);
exit_code merge_files(outputs& out, merge_options options, command_line_mask mask);

}  // namespace cowrk::app
