#include "importers/test_file_writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "importers/toml_text.hpp"
#include "text/json_records.hpp"
#include "text/text_template.hpp"

namespace cowrk::importers {
namespace {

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
  append_headers_and_body(
      out, request, std::move(headers),
      request.body && request.has_text_body() ? std::optional(escape_braces(*request.body)) : std::nullopt);
  if (!request.body_file.empty()) append_key(out, "body-file", request.body_file);
  append_array(out, "form", request.form);
  append_expectation(out, request.status);
  if (request.at) append_time(out, *request.at);
}

}  // namespace

void append_headers_and_body(std::string& out, const recorded_request& request,
                             std::vector<std::string> headers, const std::optional<std::string>& text) {
  // Otherwise a body that is JSON would get a type that the recorded request did not have.
  if ((!request.body_file.empty() || is_json_container(request.body.value_or(""))) &&
      wire::find_field(request.fields, "content-type") == nullptr)
    headers.emplace_back("Content-Type:");
  append_array(out, "header", headers);
  if (text) {
    append_string(out += "body = ", text->starts_with('@') ? R"({{"@"}})" + text->substr(1) : *text);
    out += '\n';
  } else if (request.body) {
    append_key(out, "body-base64", to_base64(*request.body));
  }
}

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
