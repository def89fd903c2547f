#include "cli/toml_document.hpp"

#include <fmt/format.h>

#include "text/decoding.hpp"

namespace cowrk::cli {
namespace {

/// Of arrays and inline tables, and of the parts of one key.
constexpr unsigned deepest = 32;

/// Where the string that starts at `at` has its last character.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view closing =
      std::string_view(triple).substr(text.substr(at).starts_with(triple) ? 0 : 2);
  for (at += closing.size(); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text[at] == quote && text.substr(at).starts_with(closing)) {
      // Quotes that come right before the closing three are the string's own.
      return closing.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

/// toml++ follows the parts of a key by recursion, and has no limit on them.
std::size_t offset_past_limit(std::string_view text) {
  unsigned brackets = 0;
  unsigned dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at = end_of_string(text, at);
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '\n' || c == '=' || c == ',') dots = 0;
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (((c == '[' || c == '{') && ++brackets > deepest) || (c == '.' && ++dots >= deepest)) return at;
  }
  return std::string_view::npos;
}

}  // namespace

toml::table parse_toml(std::string_view text) {
  const std::size_t at = offset_past_limit(text);
  if (at == std::string_view::npos) return toml::parse(text);
  throw toml::parse_error(fmt::format("this is nested more than {} levels deep", deepest).c_str(),
                          toml::source_position{static_cast<toml::source_index>(line_at(text, at)), 1});
}

}  // namespace cowrk::cli
