#include "workloads/targets/target.hpp"

#include "core/errors.hpp"
#include "net/url.hpp"
#include "text/byte_search.hpp"
#include "text/hidden_values.hpp"
#include "text/text_template.hpp"
#include "text/units.hpp"
#include "wire/expectations.hpp"

namespace cowrk::targets {
namespace {

std::string checked_method(std::string_view word) {
  std::optional<std::string> method = method_named(word);
  if (!method)
    fail("{} is not a method; write an unusual one in capitals, or start a comment with #", quote(word));
  return std::move(*method);
}

std::string checked_location(std::string_view word) {
  std::string location = word.starts_with('/') ? std::string(word) : net::with_implied_scheme(word);
  if (!is_location(location))
    fail("{} is not a URL or a path; start it with / or http://", quote(net::citable_url(word)));
  if (has_any(word, [](char c) { return is_control(c); })) fail("the target holds a control character");
  return location;
}

}  // namespace

const std::vector<std::string_view>& target_keys() {
  static const std::vector<std::string_view> keys{
      "url",  "name",   "method", "header",        "body",          "body-file",   "body-base64",
      "form", "weight", "at",     "expect-status", "expect-header", "expect-body", "expect-json"};
  return keys;
}

bool is_repeatable_key(std::string_view key) {
  return key == "header" || key == "form" || key.starts_with("expect-");
}

bool is_usual_method(std::string_view word) {
  return equals_any_ignoring_case(word,
                                  {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"});
}

std::optional<std::string> method_named(std::string_view word) {
  std::string method(word);
  for (char& c : method) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  const bool is_method = wire::is_token(word) && method[0] >= 'A' && method[0] <= 'Z';
  return is_method && (method == word || is_usual_method(word)) ? std::optional(method) : std::nullopt;
}

bool is_location(std::string_view word) {
  return word.starts_with('/') || net::is_absolute_url(word) || word.starts_with("{{");
}

void target::set(std::string_view key, std::string_view value) {
  const bool adds_part = key == "form" && details && !details->form.empty();
  if ((key.starts_with("body") || key == "form") && has_own_body() && !adds_part)
    fail("a request has one body");
  if (key == "url") {
    location = checked_location(value);
  } else if (key == "method") {
    method = checked_method(value);
  } else if (key == "at") {
    at = to_seconds(parse_duration(value));
  } else if (key == "weight") {
    weight = parse_amount(value);
  } else if (key == "name") {
    detailed().name = value;
  } else if (key == "header") {
    detailed().fields.push_back(wire::parse_field(value));
  } else if (key == "body") {
    detailed().body = value;
  } else if (key == "body-base64") {
    detailed().body = from_base64(value);
    if (!details->body) fail("the body is not valid base64");
    details->is_binary = true;
  } else if (key == "body-file") {
    if (value.empty()) fail("the body file has no name");
    body_file = value;
  } else if (key == "form") {
    detailed().form.emplace_back(value);
  } else {
    wire::expectations().add(key, value);
    detailed().expected.emplace_back(key, value);
  }
}

std::string fill_origin(std::string_view url, const variables& known) {
  const std::size_t scheme_end = url.starts_with("{{") ? std::string_view::npos : url.find("://");
  const std::size_t path = url.find_first_of("/?", scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
  const std::string_view origin = url.substr(0, path);
  if (origin.find("{{") == std::string_view::npos) return std::string(url);
  const std::string filled = fill_constants(origin, text_context::raw, placeholders::all, known);
  if (net::mask_password(filled) != filled)
    hidden_values().add(to_base64(net::parse_url(filled).credentials));
  return filled + std::string(url.substr(origin.size()));
}

}  // namespace cowrk::targets
