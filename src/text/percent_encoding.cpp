#include "text/percent_encoding.hpp"

#include "text/byte_search.hpp"
#include "text/digits.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

constexpr auto needs_escape_in_target = [](unsigned char c) { return c <= ' ' || c >= 0x7f; };

}  // namespace

void append_percent_encoded(std::string& out, std::string_view text) {
  constexpr std::string_view hex = "0123456789ABCDEF";
  for (const char c : text) {
    if (is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      out.append({'%', hex[byte / 16], hex[byte % 16]});
    }
  }
}

bool is_escaped_target(std::string_view target) { return !has_any(target, needs_escape_in_target); }

std::string escape_target(std::string_view target) {
  if (is_escaped_target(target)) return std::string(target);
  std::string escaped;
  escaped.reserve(target.size());
  for (const char c : target) {
    if (!needs_escape_in_target(c)) {
      escaped += c;
    } else {
      append_percent_encoded(escaped, {&c, 1});
    }
  }
  return escaped;
}

std::string percent_decode(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  std::string decoded;
  while (!text.empty()) {
    const std::optional<char> byte = byte_behind(text, "%");
    decoded += byte.value_or(text.front());
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace cowrk
