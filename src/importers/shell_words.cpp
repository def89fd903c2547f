// Tells a script for bash from one for cmd, by the signs that only one of the two would use.

#include "importers/shell_words.hpp"

#include "core/errors.hpp"
#include "importers/shell_reader.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

class shell_guess {
 public:
  explicit shell_guess(std::string_view script) : rest_(script) {}

  bool is_cmd(std::string_view name) {
    while (!rest_.empty() && !is_surely_bash_ && !is_surely_cmd_) {
      const std::size_t size = std::min(read_sign(), rest_.size());
      if (rest_[size - 1] != ' ' && rest_[size - 1] != '\t') starts_line_ = rest_[size - 1] == '\n';
      starts_word_ = is_one_of(rest_[size - 1], " \t\n");
      rest_.remove_prefix(size);
    }
    if (is_surely_bash_) return false;
    // A $ is plain text to cmd.
    if (bash_.empty() && has_dollar_ && !is_surely_cmd_) bash_ = "$NAME";
    constexpr std::string_view advice = "make its first line #!/bin/bash or @echo off";
    if (!bash_.empty() && !cmd_.empty())
      fail("{}: this may be for bash, since it has {}, or for cmd, since it has {}; {}", name, bash_, cmd_,
           advice);
    if (bash_.empty() && cmd_.empty() && !is_exe_ && !unclear_.empty())
      fail("{}: bash and cmd read {} differently, and nothing shows which this is for; {}", name, unclear_,
           advice);
    return bash_.empty() && (is_exe_ || !cmd_.empty());
  }

 private:
  /// Gives how much of the script the next sign takes up.
  std::size_t read_sign() {
    const char c = rest_.front();
    const std::string_view after = rest_.substr(1);
    if (c == '$' && (!leading_name(after).empty() || is_one_of(after[0], "{("))) has_dollar_ = true;
    // Not printf's %s%s.
    if (starts_with_cmd_variable(rest_) && after[1] != '%') cmd_ = "%NAME%";
    if (c == '"' && is_quoted_ && after.starts_with('"')) {
      const std::string_view word = leading_name(after.substr(1));
      if (!word.empty() && after.substr(1 + word.size()).starts_with(R"("")")) cmd_ = R"(""WORD"")";
      unclear_ = R"("" within quotes)";
    }
    if (c == '"') is_quoted_ = !is_quoted_;
    if (is_quoted_) return c == '\\' ? 2 : 1;
    if (starts_line_ && is_cmd_remark(rest_)) {
      is_surely_cmd_ = true;
      cmd_ = "a remark of cmd's";
    }
    if (starts_line_ && (is_assignment(rest_) || rest_.starts_with("export "))) bash_ = "NAME=VALUE";
    if (rest_.starts_with("curl.exe")) is_exe_ = true;
    if (rest_.starts_with("<<") || (starts_line_ && rest_.starts_with("#!"))) is_surely_bash_ = true;
    return read_unquoted(c, after);
  }

  std::size_t read_unquoted(char c, std::string_view after) {
    const auto ends_line = [&] { return after.substr(after.find_first_not_of(" \t")).starts_with('\n'); };
    if (c == '#' && starts_word_) {
      bash_ = "a # comment";
      return rest_.find('\n');
    }
    if (c == '\'' || (c == '$' && after.starts_with('\''))) {
      bash_ = "single quotes";
      std::size_t end = c == '$' ? 2 : 1;
      while (end < rest_.size() && rest_[end] != '\'') end += c == '$' && rest_[end] == '\\' ? 2U : 1U;
      return end + 1;
    }
    if (c == '\\') {
      if (ends_line() && starts_word_) is_surely_bash_ = true;
      // Such as \temp or \a.txt, but not \n.
      if (!starts_word_ && is_alphanumeric(after[0]) && (is_alphanumeric(after[1]) || after[1] == '.'))
        cmd_ = "a path with backslashes";
      return 2;
    }
    if (c == '^') {
      unclear_ = "a ^";
      is_surely_cmd_ = ends_line() || (starts_word_ && after.starts_with('"'));
      if (is_surely_cmd_) cmd_ = "a ^ as an escape";
    }
    if (c != '|') return 1;
    // What curl's output is piped to, such as grep ^HTTP, shows nothing.
    const std::string_view stage = after.substr(0, after.find_first_of("|\n"));
    return stage.find("curl") == std::string_view::npos ? 1 + stage.size() : 1;
  }

  /// It ends in a line feed.
  std::string_view rest_;
  bool starts_line_ = true;
  bool starts_word_ = true;
  bool is_quoted_ = false;

  bool is_surely_bash_ = false;
  bool is_surely_cmd_ = false;
  bool has_dollar_ = false;
  bool is_exe_ = false;
  /// A sign of each shell, and one that both use, each in its own way. Empty if there is none.
  std::string_view bash_;
  std::string_view cmd_;
  std::string_view unclear_;
};

}  // namespace

std::vector<shell_pipeline> split_commands(std::string_view script, std::string_view name) {
  std::string lines;
  while (!script.empty()) lines.append(take_line(script)) += '\n';
  return shell_guess(lines).is_cmd(name) ? read_cmd_script(lines, name) : read_bash_script(lines, name);
}

bool names_curl(std::string_view word) {
  return equals_any_ignoring_case(word.substr(word.find_last_of("/\\") + 1), {"curl", "curl.exe"});
}

bool may_run_curl(const shell_command& command) {
  return std::ranges::any_of(command.words, [](std::string_view word) {
    if (word.starts_with('(')) word.remove_prefix(1);
    return names_curl(take_until(word, ' '));
  });
}

}  // namespace cowrk::importers
