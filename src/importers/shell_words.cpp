#include "importers/shell_words.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// What both shells' readers do.
class script_reader {
 public:
  script_reader(std::string_view script, std::string_view name) : rest_(script), name_(name) {}

 protected:
  char take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    line_ += c == '\n' ? 1 : 0;
    return c;
  }
  bool take_if(char wanted) { return rest_.starts_with(wanted) && take() == wanted; }

  /// Skips blanks up to a line break, which editors and web pages leave behind a continuation sign.
  bool take_line_end() {
    const std::size_t end = rest_.find_first_not_of(" \t");
    if (end == std::string_view::npos || rest_[end] != '\n') return false;
    rest_.remove_prefix(end);
    return take_if('\n');
  }

  std::string& word() {
    if (current_.words.empty() && !has_word_) current_.line = line_;
    has_word_ = true;
    return word_;
  }
  void end_word() {
    if (std::exchange(has_word_, false) && !is_dropping_) current_.words.push_back(word_);
    word_.clear();
  }
  void end_command() {
    end_word();
    is_dropping_ = false;
    if (!current_.words.empty()) commands_.push_back(current_);
    current_ = {};
  }
  /// What follows a pipe or a redirection has no bearing on the request.
  void drop_rest() {
    if (word_ == "2") has_word_ = false;
    end_word();
    is_dropping_ = true;
  }
  [[noreturn]] void refuse(std::string_view problem) const {
    fail("{}:{}: {}", name_, current_.line, problem);
  }

  std::string_view rest_;
  shell_command current_;
  std::vector<shell_command> commands_;
  bool has_word_ = false;

 private:
  std::string_view name_;
  std::size_t line_ = 1;
  std::string word_;
  bool is_dropping_ = false;
};

class bash_reader : script_reader {
 public:
  using script_reader::script_reader;

  std::vector<shell_command> read() {
    while (!rest_.empty()) {
      if (rest_.starts_with("\xc2\xa0")) {
        rest_.remove_prefix(2);
        end_word();
      } else {
        read_sign(take());
      }
    }
    end_command();
    return std::move(commands_);
  }

 private:
  void read_sign(char c) {
    if (c == ' ' || c == '\t') {
      end_word();
    } else if (is_one_of(c, "\n;&")) {
      end_command();
    } else if (c == '|' || c == '>') {
      if (take_if('&')) rest_.remove_prefix(std::min<std::size_t>(rest_.size(), 1));
      drop_rest();
    } else if (c == '#' && !has_word_) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (c == '\\') {
      if (!rest_.empty() && !take_line_end()) word() += take();
    } else if (c == '\'' || c == '"' || (c == '$' && rest_.starts_with('\''))) {
      read_quoted(c);
    } else {
      add_plain(c);
    }
  }

  void add_plain(char c) {
    const bool starts_name =
        !rest_.empty() && (is_alphanumeric(rest_.front()) || is_one_of(rest_.front(), "({_"));
    current_.has_expansion = current_.has_expansion || c == '`' || (c == '$' && starts_name);
    word() += c;
  }

  /// `kind` is the quote, or "$" for $'...'.
  void read_quoted(char kind) {
    word();
    if (kind == '$') take();
    while (!take_if(kind == '"' ? '"' : '\'')) {
      if (rest_.empty()) refuse("a quote is never closed");
      const char c = take();
      if (c == '\\' && kind == '$' && !rest_.empty()) {
        read_escape();
      } else if (c == '\\' && kind == '"' && !rest_.empty() && is_one_of(rest_.front(), "$`\"\\\n")) {
        if (!take_if('\n')) word() += take();
      } else if (kind == '"') {
        add_plain(c);
      } else {
        word() += c;
      }
    }
  }

  std::optional<std::uint32_t> take_number(std::size_t most_digits, int base) {
    const std::string_view digits = rest_.substr(0, most_digits);
    std::uint32_t value = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (problem != std::errc{}) return std::nullopt;
    rest_.remove_prefix(static_cast<std::size_t>(end - digits.begin()));
    return value;
  }

  void read_escape() {
    if (const auto octal = take_number(3, 8)) {
      word() += static_cast<char>(*octal);
      return;
    }
    const char c = take();
    const std::size_t named = std::string_view("abefnrtv\\'\"?").find(c);
    const std::size_t most_digits = c == 'x' ? 2 : 4 + 4 * static_cast<std::size_t>(c == 'U');
    const auto code = is_one_of(c, "xuU") ? take_number(most_digits, 16) : std::nullopt;
    if (named != std::string_view::npos) {
      word() += "\a\b\x1b\f\n\r\t\v\\'\"?"[named];
    } else if (!code) {
      word().append({'\\', c});
    } else if (c == 'x') {
      word() += static_cast<char>(*code);
    } else {
      add_code_point(*code);
    }
  }

  /// Browsers write one beyond U+FFFF as two escapes.
  void add_code_point(std::uint32_t code) {
    if (code >> 10U == 0x36 && rest_.starts_with("\\u")) {
      rest_.remove_prefix(2);
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (take_number(4, 16).value_or(0) & 0x3ffU);
    }
    word() += boost::locale::conv::utf_to_utf<char>(std::u32string(1, code));
  }
};

/// cmd takes the carets off, and then the program splits what is left by rules of its own.
class cmd_reader : script_reader {
 public:
  using script_reader::script_reader;

  std::vector<shell_command> read() {
    while (!rest_.empty()) {
      word();
      has_word_ = false;
      split_words(take_command());
      end_command();
    }
    return std::move(commands_);
  }

 private:
  std::string take_command() {
    std::string command;
    bool is_quoted = false;
    while (!rest_.empty()) {
      const char c = take();
      if (c == '\n' || (c == '&' && !is_quoted)) break;
      if (c == '"') is_quoted = !is_quoted;
      if (c != '^' || is_quoted) {
        command += c;
        continue;
      }
      take_line_end();
      if (!rest_.empty()) command += take();
    }
    return command;
  }

  void split_words(std::string_view command) {
    const std::size_t line = current_.line;
    bool is_quoted = false;
    while (!command.empty()) {
      const std::size_t slashes = std::min(command.find_first_not_of('\\'), command.size());
      command.remove_prefix(slashes);
      // Backslashes are themselves, unless a quote follows.
      const bool before_quote = command.starts_with('"');
      if (slashes > 0) word().append(before_quote ? slashes / 2 : slashes, '\\');
      if (command.empty()) break;
      const char c = command.front();
      command.remove_prefix(1);
      if (before_quote && slashes % 2 == 0 && !(is_quoted && command.starts_with('"'))) {
        is_quoted = !is_quoted;
        word();
      } else if (!is_quoted && (c == ' ' || c == '\t')) {
        end_word();
      } else if (!is_quoted && (c == '|' || c == '>')) {
        drop_rest();
      } else {
        word() += c;
        if (before_quote && slashes % 2 == 0) command.remove_prefix(1);
      }
    }
    current_.line = line;
    if (is_quoted) refuse("a quote is never closed");
  }
};

/// By the first sign that only one of the two shells would use.
bool is_for_cmd(std::string_view script) {
  const std::size_t start = script.find("curl");
  script.remove_prefix(start == std::string_view::npos ? 0 : start);
  bool is_quoted = false;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::string_view rest = script.substr(at);
    if (!is_quoted && (rest.starts_with('\'') || rest.starts_with("\\\n"))) return false;
    if ((!is_quoted && rest.starts_with('^')) || (is_quoted && rest.starts_with("\"\""))) return true;
    if (rest.starts_with('"')) is_quoted = !is_quoted;
    if (rest.starts_with('\\')) ++at;
  }
  return script.starts_with("curl.exe");
}

}  // namespace

std::vector<shell_command> split_commands(std::string_view script, std::string_view name) {
  std::string lines;
  while (!script.empty()) lines.append(take_line(script)) += '\n';
  return is_for_cmd(lines) ? cmd_reader(lines, name).read() : bash_reader(lines, name).read();
}

}  // namespace cowrk::importers
