#include "workloads/scenario/gcc12_lint.hpp"

#include <algorithm>
#include <span>

#include "text/strings.hpp"

namespace cowrk::scenarios {
namespace {

struct token {
  std::string_view text;
  std::size_t line;
};

bool is_word_character(char c) { return is_alphanumeric(c) || c == '_'; }

std::size_t size_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t size_of_token(std::string_view text) {
  if (text.starts_with("//")) return size_through(text, "\n", 2);
  if (text.starts_with("/*")) return size_through(text, "*/", 2);
  if (text.starts_with("&&") || text.starts_with("||")) return 2;
  std::size_t size = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0] && text[size] != '\n')
      size += text[size] == '\\' ? 2 : 1;
    return std::min(size + 1, text.size());
  }
  if (!is_word_character(text[0])) return 1;
  while (size < text.size() && (is_word_character(text[size]) || (is_digit(text[0]) && text[size] == '\'')))
    ++size;
  if (text[size - 1] != 'R' || !text.substr(size).starts_with('"')) return size;
  const std::string_view raw_delimiter = text.substr(size + 1, text.find('(', size) - size - 1);
  return size_through(text, ")" + std::string(raw_delimiter) + "\"", size);
}

std::vector<token> tokens_of(std::string_view source) {
  std::vector<token> tokens;
  for (std::size_t line = 1; !source.empty();) {
    const std::string_view text = source.substr(0, size_of_token(source));
    if (!trim(text).empty() && !text.starts_with("//") && !text.starts_with("/*"))
      tokens.push_back({text, line});
    line += static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
    source.remove_prefix(text.size());
  }
  return tokens;
}

/// Looks back from a co_await to the start of its statement.
std::string_view risk_before(std::span<const token> before) {
  bool past_semicolon = false;
  int depth = 0;
  for (std::size_t i = before.size(); i-- > 0;) {
    const std::string_view text = before[i].text;
    const std::string_view previous = i > 0 ? before[i - 1].text : "";
    if (text == ")") ++depth;
    if (depth > 0) {
      if (text == "(") --depth;
      continue;
    }
    if (text == "{" || text == "}") break;
    if (text == ";") past_semicolon = true;
    if (text == "(" &&
        (previous == "if" || previous == "while" || previous == "for" || previous == "switch")) {
      return "co_await in a condition";
    }
    const bool declares_reference = text == "&&" && previous == "auto";
    if (!past_semicolon && !declares_reference && (text == "&&" || text == "||" || text == "?"))
      return "co_await after &&, || or ?";
  }
  return {};
}

/// Whether the braces at `open` make something that is no aggregate, or has nothing to destroy.
bool is_harmless_brace(std::span<const token> tokens, std::size_t open) {
  const std::string_view type = open > 0 ? tokens[open - 1].text : "";
  if (equals_any_ignoring_case(
          type, {"string", "string_view", "request", "tls_settings", "seconds", "milliseconds"}))
    return true;
  const std::string_view first =
      open + 2 < tokens.size() && tokens[open + 1].text == "." ? tokens[open + 2].text : "";
  return first == "verify" || first == "ca_file";
}

/// Looks through what a co_await awaits.
std::string_view risk_after(std::span<const token> after) {
  int depth = 0;
  for (const token& next : after) {
    if (next.text == "{" && !is_harmless_brace(after, static_cast<std::size_t>(&next - after.data())))
      return "a lambda or a braced temporary inside a co_await expression";
    if (next.text == "(") ++depth;
    if (next.text == ";" || (next.text == ")" && --depth < 0)) break;
  }
  return {};
}

}  // namespace

std::vector<risky_await> find_risky_awaits(std::string_view source) {
  const std::vector<token> tokens = tokens_of(source);
  std::vector<risky_await> found;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text != "co_await") continue;
    std::string_view form = risk_before(std::span(tokens).first(i));
    if (form.empty()) form = risk_after(std::span(tokens).subspan(i + 1));
    if (!form.empty()) found.push_back({tokens[i].line, form});
  }
  return found;
}

}  // namespace cowrk::scenarios
