#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cowrk::importers {

struct shell_command {
  std::vector<std::string> words;
  std::size_t line = 0;
  /// Whether a shell would have expanded something in it.
  bool has_expansion = false;
};

/// Splits a script for bash or for Windows's cmd into commands, without their pipes and redirections.
/// Throws a setup_error that names the file and the line.
std::vector<shell_command> split_commands(std::string_view script, std::string_view name);

}  // namespace cowrk::importers
