#include "importers/shell_output.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <filesystem>
#include <span>

#include "core/errors.hpp"
#include "importers/shell_reader.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

using operands = std::span<const std::string>;

std::optional<std::uint32_t> take_number(std::string_view& rest, std::size_t most_digits, int base) {
  const std::string_view digits = rest.substr(0, most_digits);
  std::uint32_t value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (problem != std::errc{}) return std::nullopt;
  rest.remove_prefix(static_cast<std::size_t>(end - digits.begin()));
  return value;
}

std::optional<std::string> echoed(operands words) {
  bool ends_line = true;
  bool has_escapes = false;
  const auto is_option = [](const std::string& word) {
    return word.size() > 1 && word[0] == '-' && word.find_first_not_of("neE", 1) == std::string::npos;
  };
  for (; !words.empty() && is_option(words.front()); words = words.subspan(1)) {
    for (const char c : words.front()) {
      if (c == 'n') ends_line = false;
      if (c == 'e' || c == 'E') has_escapes = c == 'e';
    }
  }
  const std::string line = join({words.begin(), words.end()}, " ");
  std::string out;
  for (std::string_view rest = line; !rest.empty();) {
    const char c = rest.front();
    rest.remove_prefix(1);
    // Unlike printf, echo keeps the backslash before these, and writes octal as \0NNN.
    if (c != '\\' || !has_escapes || rest.empty() || is_one_of(rest.front(), "'\"?1234567")) {
      out += c;
    } else if (rest.starts_with('c')) {
      return out;
    } else if (rest.starts_with('0')) {
      out += static_cast<char>(take_number(rest, 4, 8).value_or(0));
    } else {
      out += take_escape(rest);
    }
  }
  return out + (ends_line ? "\n" : "");
}

/// Only for a format whose conversions are %s.
std::optional<std::string> printed(operands words) {
  if (words.empty() || words.front().starts_with('-')) return std::nullopt;
  std::string out;
  std::size_t next = 1;
  do {
    for (std::string_view rest = words.front(); !rest.empty();) {
      const char c = rest.front();
      rest.remove_prefix(1);
      if (c == '\\' && !rest.empty()) {
        out += take_escape(rest);
      } else if (c != '%') {
        out += c;
      } else if (rest.starts_with('%') || rest.starts_with('s')) {
        if (rest.starts_with('%')) out += '%';
        if (rest.starts_with('s') && next++ < words.size()) out += words[next - 1];
        rest.remove_prefix(1);
      } else {
        return std::nullopt;
      }
    }
    if (out.size() > longest_expansion) return std::nullopt;
  } while (next > 1 && next < words.size());
  return out;
}

}  // namespace

bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

void refuse_special_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !is_regular_file(path))
    fail("{} is no regular file; save its content in one", quote(path));
}

std::string read_regular_file(const std::string& path) {
  if (path == "/dev/null") return {};
  refuse_special_file(path);
  return read_file(path);
}

std::string take_escape(std::string_view& rest) {
  if (const auto octal = take_number(rest, 3, 8)) return {static_cast<char>(*octal)};
  const char c = rest.front();
  rest.remove_prefix(1);
  const std::size_t named = std::string_view("abeEfnrtv\\'\"?").find(c);
  if (named != std::string_view::npos) return {"\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[named]};
  const std::size_t most_digits = c == 'x' ? 2 : 4 + 4 * static_cast<std::size_t>(c == 'U');
  std::optional<std::uint32_t> code = is_one_of(c, "xuU") ? take_number(rest, most_digits, 16) : std::nullopt;
  if (!code) return {'\\', c};
  if (c == 'x') return {static_cast<char>(*code)};
  // Browsers write a character beyond U+FFFF as two escapes.
  if (*code >> 10U == 0x36 && rest.starts_with("\\u")) {
    rest.remove_prefix(2);
    code = 0x10000 + ((*code & 0x3ffU) << 10U) + (take_number(rest, 4, 16).value_or(0) & 0x3ffU);
  }
  return boost::locale::conv::utf_to_utf<char>(std::u32string(1, *code));
}

shell_input output_of(const shell_command& command) {
  if (command.words.empty() || command.has_expansion || command.redirects_output)
    return {input_kind::unknown};
  // A prompt may have been copied along.
  const operands words = operands(command.words).subspan(command.words[0] == "$" ? 1 : 0);
  if (words.empty()) return {input_kind::unknown};
  const std::string& program = words.front();
  const operands given = words.subspan(1);
  if (program == "cat" && (given.empty() || (given.size() == 1 && given[0] == "-"))) return command.input;
  if (program == "cat" && given.size() == 1 && !given[0].starts_with('-'))
    return {input_kind::file, given[0]};
  std::optional<std::string> text;
  if (program == "echo") text = echoed(given);
  if (program == "printf") text = printed(given);
  return text ? shell_input{input_kind::text, std::move(*text)} : shell_input{input_kind::unknown};
}

}  // namespace cowrk::importers
