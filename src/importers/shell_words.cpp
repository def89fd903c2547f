#include "importers/shell_words.hpp"

#include "importers/shell_reader.hpp"
#include "text/decoding.hpp"

namespace cowrk::importers {
namespace {

/// By the first sign that only one of the two shells would use.
bool is_for_cmd(std::string_view script) {
  const std::size_t start = script.find("curl");
  const bool is_exe = start != std::string_view::npos && script.substr(start).starts_with("curl.exe");
  script.remove_prefix(start == std::string_view::npos ? 0 : script.rfind('\n', start) + 1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::string_view rest = script.substr(at);
    if (rest.starts_with("$(")) return false;
    if (!is_quoted && (rest.starts_with('\'') || rest.starts_with("\\\n") || rest.starts_with("<<")))
      return false;
    if ((!is_quoted && rest.starts_with('^')) || (is_quoted && rest.starts_with("\"\""))) return true;
    if (rest.starts_with('"')) is_quoted = !is_quoted;
    if (rest.starts_with('\\')) ++at;
    // What curl's output is piped to, such as grep ^HTTP, shows nothing.
    if (!is_quoted && rest.starts_with('|')) at += rest.find('\n');
  }
  return is_exe;
}

}  // namespace

std::vector<shell_pipeline> split_commands(std::string_view script, std::string_view name) {
  std::string lines;
  while (!script.empty()) lines.append(take_line(script)) += '\n';
  return is_for_cmd(lines) ? read_cmd_script(lines, name) : read_bash_script(lines, name);
}

}  // namespace cowrk::importers
