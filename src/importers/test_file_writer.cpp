#include "importers/test_file_writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "importers/importers.hpp"
#include "text/byte_search.hpp"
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

/// As a string that is sent as it is. `lead` has no sign that needs an escape.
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

void append_expectation(std::string& out, unsigned status) {
  // The usual answers stay right, since the server may now skip that redirect, or the run may follow it.
  if (status / 100 == 3 && status != 304) append_key(out, "expect-status", fmt::format("{},2xx,304", status));
}

/// To the microsecond.
void append_time(std::string& out, double seconds) {
  constexpr long long million = 1'000'000;
  const long long micros = std::llround(seconds * million);
  // The leading one keeps the fraction's zeros.
  const fmt::format_int padded(million + micros % million);
  std::string_view fraction(padded.data() + 1, padded.size() - 1);
  while (fraction.size() > 1 && fraction.ends_with('0')) fraction.remove_suffix(1);
  out.append("at = ").append(fmt::format_int(micros / million).c_str()).append(".").append(fraction) += '\n';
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
  append_expectation(out, request.status);
  if (request.at) append_time(out, *request.at);
}

}  // namespace

std::string start_of_test_file(std::string_view url, bool has_times) {
  std::string out = fmt::format("# Run it with: cowrk --config THIS-FILE{}{}\n",
                                has_times ? " [--replay]" : "", url.empty() ? " URL" : "");
  if (!url.empty()) append_key(out, "url", url);
  return out;
}

void append_logged_target(std::string& out, const logged_target& target) {
  out += "\n[[target]]\n";
  // Otherwise the same path on two hosts would share a row of the report.
  if (!target.host.empty()) append_key(out, "name", target.host);
  append_key(out, "method", target.method);
  append_key(out, "url", target.url);
  std::string_view separator = "header = [";
  using header = std::pair<std::string_view, std::string_view>;
  for (const auto& [lead, value] : {header("Host: ", target.host), header("Referer: ", target.referer),
                                    header("User-Agent: ", target.agent)}) {
    if (!value.empty()) append_literal(out += std::exchange(separator, ", "), lead, value);
  }
  if (separator == ", ") out += "]\n";
  append_expectation(out, target.status);
  append_time(out, target.at);
}

std::string format_test_file(const recording& test) {
  std::string out = start_of_test_file(test.url, test.requests.front().at.has_value());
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
