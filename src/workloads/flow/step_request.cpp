#include "workloads/flow/step_request.hpp"

#include "system/files.hpp"
#include "text/json_records.hpp"
#include "text/percent_encoding.hpp"
#include "wire/redirects.hpp"
#include "workloads/flow/place.hpp"
#include "workloads/grpc/grpc_call.hpp"
#include "workloads/grpc/method.hpp"
#include "workloads/scenario/http_client.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::flows {
namespace {

using client::reply_kind;
using detail::http_client;

text_template template_of(std::string_view text, text_context where, const targets::text_rules& rules) {
  text_template made;
  made.append(text, where, rules.filled);
  made.fill_in(rules.vars);
  return made;
}

/// With a number for each value that varies, which fits both inside a JSON string and outside.
std::string trial_text(const text_template& text) {
  return text.sketch([](const std::string& /*name*/) { return "0"; });
}

std::string_view body_key(const step_definition& written) {
  for (const std::string_view key : {"body-file", "body-base64", "form"}) {
    if (written.lines.contains(key)) return key;
  }
  return "body";
}

const std::string* text_in(const std::optional<std::string>& body) { return body ? &*body : nullptr; }

net::url http_only(net::url url) {
  if (!url.is_http()) fail("a step's URL must be http:// or https://");
  return url;
}

std::string origin_text(const net::url& url) {
  return fmt::format("{}://{}", url.scheme, url.scoped_authority());
}

/// Whether the JSON could be right with other values, for all that its names show.
bool has_known_members(const wire::grpc_method& method, std::string_view json) {
  json_document document;
  document.parse(json);
  const auto whole = document.find("");
  if (!whole) return method.takes_stream;
  return std::ranges::all_of(document.members(*whole), [&](const auto& member) {
    return method.request_field("", member.first).has_value();
  });
}

}  // namespace

std::string whole_url(const net::url& base, std::string_view link) {
  const net::url found = http_only(net::resolve_reference(base, escape_target(link)));
  // A path may follow an origin, which must then not get a slash of its own.
  return net::is_absolute_url(link) ? std::string(link) : origin_text(found) + found.target;
}

step_request::step_request(const step_definition& written, const request_setting& setting)
    : method(written.request.method),
      server(setting.plan.url),
      format{written.replies},
      timeout(setting.plan.timeout),
      home_(setting.plan.url),
      general_(setting.plan.fields),
      body_key_(body_key(written)),
      redirects_(written.follows_redirects.value_or(setting.plan.follows_redirects) &&
                         written.replies != reply_kind::grpc
                     ? wire::most_redirects
                     : 0) {
  if (method.empty())
    method = written.request.has_own_body() || format.are == reply_kind::grpc ? "POST" : "GET";
  at_key(*setting.options.file, written, "url", [&] { read_url(written, setting); });
  at_key(*setting.options.file, written, "header", [&] { read_headers(written, setting); });
  at_key(*setting.options.file, written, body_key_, [&] { read_body(written, setting); });
  read_expectations(written, setting);
}

void step_request::read_url(const step_definition& written, const request_setting& setting) {
  const targets::text_rules& rules = setting.options.text;
  std::string location = written.request.location;
  const std::string lead = location.substr(0, location.starts_with("{{") ? location.find("}}") + 2 : 0);
  starts_with_value = !template_of(lead, text_context::raw, rules).constant_text();
  if (starts_with_value && format.are == reply_kind::grpc)
    fail("a call's server must be known before the run");
  if (starts_with_value) {
    target.append(lead, text_context::url_part);
    location.erase(0, lead.size());
  } else {
    if (rules.filled != placeholders::none) location = targets::fill_origin(location, rules.vars);
    if (location.empty() || location.starts_with('/')) {
      // The run's URL may have a path, under which the application lives.
      location.insert(0, home_.target, 0, home_.target.size() - (home_.target.ends_with('/') ? 1 : 0));
      server.target = location.empty() ? "/" : location;
    } else {
      server = http_only(net::parse_url(net::with_implied_scheme(location)));
      location = server.target;
      if (server.origin() != home_.origin()) target.append_literal(origin_text(server));
    }
  }
  if (format.are != reply_kind::grpc)
    target.append(escape_target(location.substr(0, location.find('#'))), text_context::url, rules.filled);
  target.fill_in(rules.vars);
}

void step_request::read_headers(const step_definition& written, const request_setting& setting) {
  const bool is_home = server.origin() == home_.origin();
  const auto stays_home = [&](const std::string& name) { return !is_home && wire::is_bound_to_origin(name); };
  const auto add = [&](const std::string& name, const std::string& value, bool is_general) {
    headers.push_back({name, template_of(value, text_context::header, setting.options.text), is_general});
  };
  std::erase_if(general_, [&](const auto& field) { return stays_home(field.first); });
  for (const auto& [name, value] :
       written.request.details ? written.request.details->fields : wire::field_list()) {
    if (!setting.options.overriding.contains(to_lower(name) + ':') || stays_home(name))
      add(name, value, false);
  }
  if (server.credentials != home_.credentials && !server.credentials.empty() &&
      find_header("authorization") == nullptr)
    add("Authorization", wire::basic_credentials(server.credentials), false);
  for (const auto& [name, value] : setting.options.varying_headers) {
    const header* same = find_header(name);
    if (!stays_home(name) && (same == nullptr || same->is_general)) add(name, value, true);
  }
}

void step_request::read_body(const step_definition& written, const request_setting& setting) {
  const targets::target& entry = written.request;
  const targets::text_rules& rules = setting.options.text;
  if (!entry.has_own_body()) return;
  std::optional<std::string> stated;
  if (const std::string* general = wire::find_field(general_, "content-type")) stated = *general;
  if (const header* own = find_header("content-type")) stated = trial_text(own->value);
  if (format.are == reply_kind::grpc) stated = "application/json";
  const std::string* type = stated ? &*stated : nullptr;
  const auto locate = [&](const std::string& file) {
    return targets::locate_file(rules.constant(file), setting.options.file->path);
  };

  text_template& text = body.emplace();
  const std::string* given = entry.details ? text_in(entry.details->body) : nullptr;
  if (entry.body_file.empty() && given == nullptr) {
    for (const std::string& part : entry.details->form) {
      if (has_placeholder(part.substr(0, part.find('=')), rules.filled))
        fail("a placeholder would not be filled in the name of a part; write the whole form as body");
    }
    const std::string form_type = targets::write_form(text, entry.details->form, type, rules.filled, locate);
    std::erase_if(headers,
                  [](const header& each) { return equals_ignoring_case(each.name, "content-type"); });
    headers.emplace_back(header{"Content-Type"}).value.append_literal(form_type);
  } else {
    const targets::body_content content =
        entry.body_file.empty() ? targets::body_content{{entry.details, given}, !entry.details->is_binary}
                                : targets::body_from_file(read_shared_file(locate(entry.body_file)),
                                                          entry.body_file, type, rules);
    text.adopt(content.bytes, context_of_body(type, *content.bytes),
               content.is_template ? rules.filled : placeholders::none);
    if (text.is_fixed()) shared_body_ = content.bytes;
  }
  text.fill_in(rules.vars);
}

void step_request::read_expectations(const step_definition& written, const request_setting& setting) {
  expected = expectation_template(setting.plan.expected);
  wire::expectations any_status;
  any_status.add_statuses("1xx,2xx,3xx,4xx,5xx");
  until = expected_at_last = expectation_template(any_status);
  // A stream's events are judged one by one, and the wait ends within it.
  const bool polls = written.until && format.are != reply_kind::events;
  for (const auto& own : written.request.details ? written.request.details->expected : wire::field_list()) {
    at_key(*setting.options.file, written, own.first, [&] {
      (polls && own.first != "expect-status" ? expected_at_last : expected)
          .add(own.first, own.second, setting.options.text);
    });
  }
  for (const auto& own : written.until ? written.until->conditions : wire::field_list())
    at_key(*setting.options.file, written, "until",
           [&] { until.add(own.first, own.second, setting.options.text); });
  bool can_end = !polls || !until.varying.empty() || !expected.varying.empty();
  for (unsigned status = 200; status < 600 && !can_end; ++status)
    can_end = until.fixed().accepts(status) && expected.fixed().accepts(status);
  if (!can_end)
    at_key(*setting.options.file, written, "until",
           [] { fail("the status that it waits for would be a wrong answer; list it in expect-status"); });
}

const step_request::header* step_request::find_header(std::string_view name) const {
  const auto found = std::ranges::find_if(
      headers, [&](const header& each) { return equals_ignoring_case(each.name, name); });
  return found != headers.end() ? &*found : nullptr;
}

bool step_request::add_default(std::string_view name, std::string_view value) {
  if (find_header(name) != nullptr || wire::find_field(general_, name) != nullptr) return false;
  headers.emplace_back(header{std::string(name)}).value.append_literal(value);
  return true;
}

void step_request::for_each_template(const std::function<void(text_template&, std::string_view)>& visit) {
  visit(target, "url");
  for (header& each : headers) {
    if (!each.is_general) visit(each.value, "header");
  }
  if (body) visit(*body, body_key_);
  for (expectation_template* list : {&expected, &expected_at_last, &until}) {
    for (expectation_template::item& each : list->varying)
      visit(each.value, list == &until ? std::string_view("until") : each.name);
  }
}

void step_request::aim_at(std::shared_ptr<const wire::grpc_method> called) {
  const wire::grpc_method& aim = *(format.method = std::move(called));
  target.append_literal(grpc::target_for(server, aim.path));
  std::erase_if(headers, [](const header& each) { return equals_ignoring_case(each.name, "content-type"); });
  for (const auto& [name, value] : grpc::call_fields(timeout, {}))
    headers.emplace_back(header{name}).value.append_literal(value);
  if (!body) body.emplace().append_literal("{}");
  const std::optional<std::string> constant = body->constant_text();
  blank_.json = trial_text(*body);
  grpc::look_up_types(aim, blank_.json);
  try {
    const auto encoded = std::make_shared<const std::string>(grpc::encode_body(aim, blank_.json));
    shared_body_ = constant ? encoded : nullptr;
  } catch (const setup_error&) {
    if (constant || !has_known_members(aim, blank_.json)) throw;
  }
}

void step_request::finish() {
  if (format.are == reply_kind::events || format.are == reply_kind::model_events)
    add_default("Accept", "text/event-stream");
  if (body && format.are != reply_kind::grpc) {
    const std::string trial = body->is_fixed() ? "" : trial_text(*body);
    if (is_json_container(body->is_fixed() ? body->text() : trial))
      add_default("Content-Type", "application/json");
    guesses_type_ = trial == "0" && !body->constant_text() && add_default("Content-Type", "");
    if (std::optional<std::string> constant = shared_body_ ? std::nullopt : body->constant_text())
      shared_body_ = std::make_shared<const std::string>(std::move(*constant));
  }

  http::request& request = blank_.request = http::request(method, "/");
  request.timeout(timeout).follow_redirects(redirects_);
  const detail::request_parts parts = http_client::parts_of(request);
  const std::optional<std::string> fixed_target = target.constant_text();
  varies_target_ = !fixed_target;
  parts.target = fixed_target.value_or("");
  for (const header& each : headers) {
    const std::optional<std::string> value = each.value.constant_text();
    if (!value) varying_.push_back(parts.headers.size());
    parts.headers.emplace_back(each.name, value.value_or(""));
  }
  if (body) parts.body.emplace();
  varies_expectations_ =
      !expected.varying.empty() || !until.varying.empty() || !expected_at_last.varying.empty();
  is_fixed_ = fixed_target && varying_.empty() && (!body || shared_body_) && !varies_expectations_;
}

std::string step_request::resolve(std::string_view reference) const {
  const net::url found = http_only(net::resolve_reference(home_, escape_target(reference)));
  return (found.origin() == home_.origin() ? "" : origin_text(found)) + found.target;
}

void step_request::fill(filled_request& into, const template_values& values) const {
  const detail::request_parts parts = http_client::parts_of(into.request);
  const auto render = [&](const text_template& from, std::string& to) {
    to.clear();
    from.render(to, values);
  };
  if (varies_target_) render(target, parts.target);
  if (starts_with_value) parts.target = resolve(parts.target);
  for (const std::size_t place : varying_) render(headers[place].value, parts.headers[place].second);
  if (body && parts.body && !shared_body_) {
    render(*body, format.method ? into.json : *parts.body);
    if (guesses_type_) parts.headers.back().second = is_json_container(*parts.body) ? "application/json" : "";
  }
  if (!varies_expectations_) return;
  if (!into.expected) into.expected = std::make_unique<filled_expectations>();
  expected.fill(into.expected->of_each, values);
  until.fill(into.expected->until, values);
  expected_at_last.fill(into.expected->at_last, values);
}

void step_request::drop_run_credentials(filled_request& from) const {
  std::erase_if(http_client::parts_of(from.request).headers, [&](const auto& field) {
    return wire::is_bound_to_origin(field.first) && find_header(field.first)->is_general;
  });
}

void step_request::encode_call(filled_request& into) const {
  http_client::parts_of(into.request).body = grpc::encode_body(*format.method, into.json);
}

}  // namespace cowrk::flows
