#include <fmt/format.h>

#include "importers/importers.hpp"
#include "text/json_records.hpp"
#include "text/text_template.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::importers {
namespace {

/// In single quotes where that spares escapes. JSON's escapes are TOML's too.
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

void append_key(std::string& out, std::string_view key, std::string_view literal) {
  append_string(out.append(key) += " = ", escape_braces(literal));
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

void append_target(std::string& out, const recorded_request& request) {
  out += "\n[[target]]\n";
  append_key(out, "method", request.method);
  append_key(out, "url", request.url);
  std::vector<std::string> headers;
  headers.reserve(request.fields.size());
  for (const auto& [name, value] : request.fields)
    headers.push_back(escape_braces(fmt::format("{}: {}", name, value)));
  // Otherwise a body that is JSON would get a type that the recorded request did not have.
  if ((!request.body_file.empty() || is_json_container(request.body.value_or(""))) &&
      wire::find_field(request.fields, "content-type") == nullptr)
    headers.emplace_back("Content-Type:");
  append_array(out, "header", headers);
  if (const std::optional<std::string>& body = request.body) {
    const bool is_text = valid_utf8(*body) == *body && !targets::is_binary(*body);
    if (is_text && body->starts_with('@')) {
      append_string(out += "body = ", R"({{"@"}})" + escape_braces(body->substr(1)));
      out += '\n';
    } else {
      append_key(out, is_text ? "body" : "body-base64", is_text ? *body : to_base64(*body));
    }
  }
  if (!request.body_file.empty()) append_key(out, "body-file", request.body_file);
  append_array(out, "form", request.form);
  // The usual answers stay right, since the server may now skip that redirect, or the run may follow it.
  if (request.status / 100 == 3 && request.status != 304)
    append_key(out, "expect-status", fmt::format("{},2xx,304", request.status));
  if (!request.at) return;
  std::string seconds = fmt::format("{:.6f}", *request.at);
  while (seconds.ends_with('0') && !seconds.ends_with(".0")) seconds.pop_back();
  out.append("at = ").append(seconds) += '\n';
}

}  // namespace

std::string format_test_file(const recording& test) {
  std::string out =
      fmt::format("# Run it with: cowrk --config THIS-FILE{}{}\n",
                  test.requests.front().at ? " [--replay]" : "", test.url.empty() ? " URL" : "");
  if (!test.url.empty()) append_key(out, "url", test.url);
  for (const auto& [name, value] : test.settings) {
    if (value == "true") {
      out += name + " = true\n";
    } else {
      append_key(out, name, value);
    }
  }
  for (const recorded_request& request : test.requests) append_target(out, request);
  return test.has_variables ? with_placeholders(out) : out;
}

}  // namespace cowrk::importers
