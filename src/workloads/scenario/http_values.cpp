// The public request and response.

#include <cowrk/http.hpp>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "text/json_document.hpp"
#include "text/percent_encoding.hpp"
#include "text/text_template.hpp"
#include "wire/fields.hpp"
#include "workloads/scenario/html_form.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::http {
namespace {

constexpr std::string_view form_type = "application/x-www-form-urlencoded";

void append_parameter(std::string& out, std::string_view name, std::string_view value) {
  append_percent_encoded(out, name);
  append_percent_encoded(out += '=', value);
}

struct part {
  std::string_view name;
  std::string_view filename;
  std::string_view type;
  std::string_view content;
};

/// Adds to a whole multipart body, and gives it another boundary if the content holds the old one.
void add_part(std::string& body, std::string& content_type, const part& added) {
  std::string boundary = content_type.substr(targets::multipart_type.size());
  body.resize(std::min(body.size(), body.rfind("--" + boundary + "--")));
  for (random_source random(body.size()); added.content.find(boundary) != std::string_view::npos;) {
    const std::string next = fmt::format("cowrk-{:016x}", random());
    for (std::size_t at = 0; (at = body.find(boundary, at)) != std::string::npos; at += next.size())
      body.replace(at, boundary.size(), next);
    boundary = next;
  }
  body.append(targets::part_head(boundary, added.name, added.filename, added.type)).append(added.content);
  body.append("\r\n--").append(boundary) += "--\r\n";
  content_type = std::string(targets::multipart_type) + boundary;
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
  target_ += escape_target(target.substr(0, target.find('#')));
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
  if (body_ && content_type_.starts_with(targets::multipart_type)) {
    add_part(*body_, content_type_, {name, "", "", value});
    return *this;
  }
  std::string fields = content_type_ == form_type && body_ ? std::move(*body_) + '&' : "";
  append_parameter(fields, name, value);
  return body(std::move(fields), form_type);
}

request& request::file(std::string_view name, std::string_view filename, std::string_view content,
                       std::string_view content_type) & {
  wire::require_valid_field("Content-Type", content_type);
  if (!body_ || !content_type_.starts_with(targets::multipart_type)) {
    const std::string fields = content_type_ == form_type ? body_.value_or("") : "";
    body(fmt::format("--{}--\r\n", targets::usual_boundary),
         fmt::format("{}{}", targets::multipart_type, targets::usual_boundary));
    for (std::string_view rest = fields; !rest.empty();) {
      std::string_view field = take_until(rest, '&');
      const std::string field_name = percent_decode(take_until(field, '='));
      form(field_name, percent_decode(field));
    }
  }
  if (body_) add_part(*body_, content_type_, {name, filename, content_type, content});
  return *this;
}

request& request::timeout(std::chrono::nanoseconds limit) & {
  if (limit <= std::chrono::nanoseconds::zero()) fail("a request's timeout must be longer than zero");
  timeout_ = std::min(limit, std::chrono::nanoseconds(INT64_MAX / 8));
  return *this;
}

request& request::expect(int status) & { return expect(std::to_string(status)); }

request& request::expect(std::string_view statuses) & {
  statuses_ = statuses_ ? *statuses_ + ',' + std::string(statuses) : std::string(statuses);
  return *this;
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
  append_json_escaped(quoted, valid_utf8(text));
  return quoted + '"';
}

std::string url_escape(std::string_view text) {
  std::string escaped;
  append_percent_encoded(escaped, text);
  return escaped;
}

std::string_view response::header(std::string_view name) const {
  const std::vector<std::string_view> values = headers(name);
  return values.empty() ? std::string_view() : values.front();
}

std::vector<std::string_view> response::headers(std::string_view name) const {
  std::vector<std::string_view> values;
  wire::for_each_field(read().head_, [&](std::string_view field, std::string_view value) {
    if (equals_ignoring_case(field, name)) values.push_back(value);
  });
  return values;
}

std::vector<std::pair<std::string_view, std::string_view>> response::headers() const {
  std::vector<std::pair<std::string_view, std::string_view>> fields;
  wire::for_each_field(
      read().head_, [&](std::string_view name, std::string_view value) { fields.emplace_back(name, value); });
  return fields;
}

std::optional<std::string> response::json(std::string_view pointer) const {
  const detail::json_document& document = document_for(body(), document_);
  const auto value = document.find(pointer);
  return value ? std::optional(document.text_of(*value)) : std::nullopt;
}

std::string response::json_string(std::string_view pointer) const {
  const detail::json_document& document = document_for(body(), document_);
  const auto value = document.find(pointer);
  return value ? document.string_of(*value) : std::string();
}

std::optional<double> response::json_number(std::string_view pointer) const {
  const detail::json_document& document = document_for(body(), document_);
  const auto value = document.find(pointer);
  return value ? document.number_of(*value) : std::nullopt;
}

std::vector<std::string> response::json_array(std::string_view pointer) const {
  const detail::json_document& document = document_for(body(), document_);
  std::vector<std::string> items;
  const auto array = document.find(pointer);
  if (!array) return items;
  for (const auto item : document.items(*array)) items.push_back(document.string_of(item));
  return items;
}

std::string_view response::between(std::string_view before, std::string_view after) const {
  const std::size_t start = body().find(before);
  if (start == std::string::npos) return {};
  const std::string_view rest = std::string_view(body_).substr(start + before.size());
  const std::size_t end = rest.find(after);
  return end != std::string_view::npos ? rest.substr(0, end) : std::string_view();
}

std::string response::form_value(std::string_view name) const {
  return scenarios::html_field_value(body(), name);
}

}  // namespace cowrk::http
