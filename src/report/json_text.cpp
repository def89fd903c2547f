#include "report/json_text.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>

#include <cmath>

#include "text/strings.hpp"

namespace cowrk::report {
namespace {

namespace json = boost::json;

/// Deeper values go on one line.
constexpr std::size_t indented_levels = 2;

void append_string(std::string& out, json::string_view text) {
  for (const char c : json::serialize(text))
    out += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
}

void append_value(std::string& out, const json::value& value, std::size_t depth) {
  bool first = true;
  const auto start_member = [&] {
    if (!std::exchange(first, false)) out += depth < indented_levels ? "," : ", ";
    if (depth < indented_levels) out.append("\n").append(2 * depth + 2, ' ');
  };
  const auto close = [&](char bracket) {
    if (!first && depth < indented_levels) out.append("\n").append(2 * depth, ' ');
    out += bracket;
  };

  if (const json::object* members = value.if_object()) {
    out += '{';
    for (const auto& member : *members) {
      start_member();
      append_string(out, member.key());
      append_value(out.append(": "), member.value(), depth + 1);
    }
    close('}');
  } else if (const json::array* items = value.if_array()) {
    out += '[';
    for (const json::value& item : *items) {
      start_member();
      append_value(out, item, depth + 1);
    }
    close(']');
  } else if (const double* number = value.if_double()) {
    // Boost.JSON would write 0.25 as 2.5E-1.
    out += std::isfinite(*number) ? fmt::format("{}", *number) : "null";
  } else if (const json::string* text = value.if_string()) {
    append_string(out, *text);
  } else {
    out += json::serialize(value);
  }
}

}  // namespace

std::string format_json(const json::value& document) {
  std::string text;
  append_value(text, document, 0);
  return text + '\n';
}

json::value json_string(std::string_view text) { return json::string(valid_utf8(text)); }

}  // namespace cowrk::report
