// The public request and response.

#include <cowrk/http.hpp>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "wire/fields.hpp"
#include "wire/json_document.hpp"
#include "workloads/targets/text_template.hpp"

namespace cowrk::http {
namespace {

constexpr std::string_view form_type = "application/x-www-form-urlencoded";

void append_parameter(std::string& out, std::string_view name, std::string_view value) {
  net::append_percent_encoded(out, name);
  net::append_percent_encoded(out += '=', value);
}

/// Small bodies take turns in the thread's document, which allocates nothing. A large one gets its own, which
/// goes with the response. The result is valid until the next call.
const detail::json_document& document_for(const std::string& body,
                                          std::shared_ptr<const detail::json_document>& own) {
  if (body.size() <= detail::json_document::small_size) {
    thread_local detail::json_document latest;
    if (!latest.holds(body)) latest.parse(body);
    return latest;
  }
  if (!own) {
    auto parsed = std::make_shared<detail::json_document>();
    parsed->parse(body);
    own = std::move(parsed);
  }
  return *own;
}

}  // namespace

request::request(std::string_view method, std::string_view target) : method_(method) {
  if (!wire::is_token(method)) fail("{} is not a method; write it like POST", quote(method));
  if (!target.starts_with('/') && target != "*" && !net::is_absolute_url(target)) target_ = "/";
  target_ += net::escape_target(target.substr(0, target.find('#')));
}

request& request::header(std::string_view name, std::string_view value) & {
  wire::require_valid_field(name, value);
  headers_.emplace_back(name, value);
  return *this;
}

request& request::query(std::string_view name, std::string_view value) & {
  append_parameter(target_ += target_.find('?') == std::string::npos ? '?' : '&', name, value);
  return *this;
}

request& request::form(std::string_view name, std::string_view value) & {
  std::string fields = content_type_ == form_type && body_ ? std::move(*body_) + '&' : "";
  append_parameter(fields, name, value);
  return body(std::move(fields), form_type);
}

request& request::json(std::string text) & { return body(std::move(text), "application/json"); }

request& request::body(std::string bytes, std::string_view content_type) & {
  wire::require_valid_field("Content-Type", content_type);
  body_ = std::move(bytes);
  content_type_ = content_type;
  return *this;
}

request& request::follow_redirects(unsigned at_most) & {
  redirects_ = at_most;
  return *this;
}

std::string json_quote(std::string_view text) {
  std::string quoted = "\"";
  targets::append_json_escaped(quoted, valid_utf8(text));
  return quoted + '"';
}

std::string url_escape(std::string_view text) {
  std::string escaped;
  net::append_percent_encoded(escaped, text);
  return escaped;
}

std::string_view response::header(std::string_view name) const {
  const std::vector<std::string_view> values = headers(name);
  return values.empty() ? std::string_view() : values.front();
}

std::vector<std::string_view> response::headers(std::string_view name) const {
  std::vector<std::string_view> values;
  wire::for_each_field(head_, [&](std::string_view field, std::string_view value) {
    if (equals_ignoring_case(field, name)) values.push_back(value);
  });
  return values;
}

std::vector<std::pair<std::string_view, std::string_view>> response::headers() const {
  std::vector<std::pair<std::string_view, std::string_view>> fields;
  wire::for_each_field(
      head_, [&](std::string_view name, std::string_view value) { fields.emplace_back(name, value); });
  return fields;
}

std::optional<std::string> response::json(std::string_view pointer) const {
  const detail::json_document& document = document_for(body_, document_);
  const auto value = document.find(pointer);
  return value ? std::optional(document.text_of(*value)) : std::nullopt;
}

std::string response::json_string(std::string_view pointer) const {
  const detail::json_document& document = document_for(body_, document_);
  const auto value = document.find(pointer);
  return value ? document.string_of(*value) : std::string();
}

std::optional<double> response::json_number(std::string_view pointer) const {
  const detail::json_document& document = document_for(body_, document_);
  const auto value = document.find(pointer);
  return value ? document.number_of(*value) : std::nullopt;
}

}  // namespace cowrk::http
