#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::importers {

enum class input_kind : std::uint8_t { inherited, text, file, unknown };

/// What a command reads as its standard input.
struct shell_input {
  input_kind from = input_kind::inherited;
  /// The text, or the file's path.
  std::string value;
};

/// A variable of the environment is not filled in. It stands in the text as `marked_variable` gives it.
struct shell_command {
  std::vector<std::string> words;
  std::size_t line = 0;
  /// Whether a shell would have put something into its words that cannot be known without running it.
  bool has_expansion = false;
  shell_input input;
  /// The files that its command substitutions have read.
  std::vector<std::string> read;
  /// The files that it redirects anything to, and the one that holds just its standard output, if one does.
  std::vector<std::string> written;
  std::string output_file;
  /// Whether its standard output goes elsewhere than to the next command.
  bool redirects_output = false;
  /// Whether it comes after a "||", and so runs only if something has failed.
  bool is_fallback = false;
};

/// Commands that "|" or "||" joins.
using shell_pipeline = std::vector<shell_command>;

/// Splits a script for bash or for Windows's cmd. Throws a setup_error that names the file and the line.
std::vector<shell_pipeline> split_commands(std::string_view script, std::string_view name);

bool names_curl(std::string_view word);
/// Also through another program, such as xargs or sh -c.
bool may_run_curl(const shell_command& command);

}  // namespace cowrk::importers
