#include "importers/toml_text.hpp"

#include "text/byte_search.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"

namespace cowrk::importers {

// In single quotes where that spares escapes. JSON's escapes are TOML's too.
void append_string(std::string& out, std::string_view text) {
  const auto has = [&](auto matches) { return std::any_of(text.begin(), text.end(), matches); };
  const std::string valid =
      has([](unsigned char c) { return c >= 0x80; }) ? valid_utf8(text) : std::string(text);
  if (has([](char c) { return c == '"' || c == '\\'; }) &&
      !has([](char c) { return c == '\'' || is_control(c); })) {
    out.append("'").append(valid) += '\'';
  } else {
    append_json_escaped(out += '"', valid);
    out += '"';
  }
}

void append_literal(std::string& out, std::string_view lead, std::string_view text) {
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c > '~' || c == '"' || c == '\\' || c == '{';
  };
  if (has_any(text, is_special)) {
    append_string(out, std::string(lead) + escape_braces(text));
  } else {
    (out += '"').append(lead).append(text) += '"';
  }
}

void append_key(std::string& out, std::string_view key, std::string_view literal) {
  append_literal(out.append(key) += " = ", {}, literal);
  out += '\n';
}

void append_array(std::string& out, std::string_view key, const std::vector<std::string>& items) {
  if (items.empty()) return;
  const bool is_long = items.size() > 2;
  out.append(key) += " = [";
  for (const std::string& item : items) {
    out += is_long ? "\n  " : "";
    append_string(out, item);
    out += is_long ? "," : "";
    out += !is_long && &item != &items.back() ? ", " : "";
  }
  out += is_long ? "\n]\n" : "]\n";
}

}  // namespace cowrk::importers
