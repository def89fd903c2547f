#include "workloads/flow/program.hpp"

#include <ranges>

#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"
#include "text/units.hpp"
#include "wire/redirects.hpp"
#include "workloads/flow/name_binder.hpp"
#include "workloads/flow/place.hpp"
#include "workloads/grpc/reflection.hpp"
#include "workloads/scenario/step_names.hpp"

namespace cowrk::flows {
namespace {

duration parse_positive(std::string_view text) {
  const duration time = parse_duration(text);
  if (time <= duration::zero()) fail("the time must be longer than zero");
  return time;
}

void parse_think(std::string_view text, step& into) {
  const std::size_t dots = text.find("..");
  const std::string_view longest = trim(text.substr(dots != std::string_view::npos ? dots + 2 : 0));
  const std::string_view shortest = trim(text.substr(0, dots));
  // "100..300ms" would start at 100 seconds, and "1..3m" at one.
  if (parse_number<double>(shortest) > 0 && !parse_number<double>(longest))
    fail("{} has a unit only at one end; write it like 1s..3s", quote(text));
  into.shortest_think = parse_duration(shortest);
  into.longest_think = parse_duration(longest);
  if (into.shortest_think > into.longest_think)
    fail("{} starts above its end; write it like 1s..3s", quote(text));
}

wire::status_set parse_renewed_on(std::string_view list) {
  wire::status_set all;
  for (const std::string_view item : split(list, ',')) {
    const std::optional<status_range> range = parse_status_range(item);
    if (!range || range->first < 300) fail("{} is not a status from 300 on; write it like 401", quote(item));
    all |= wire::statuses(range->first, range->last);
  }
  return all;
}

std::string name_of(const step& each) {
  const step_definition& written = each.written;
  if (written.request.details && !written.request.details->name.empty()) return written.request.details->name;
  if (!written.grpc_method.empty()) return written.grpc_method;
  return fmt::format("{} {}", each.request.method, net::mask_password(written.request.location));
}

step& add_step(program& flows, const step_definition& written, const request_setting& setting) {
  step& made = flows.steps.emplace_back(written, setting, flows.steps.size());
  made.name = name_of(made);
  const auto read = [&](std::string_view key, const std::string& text, auto use) {
    if (!text.empty())
      at_key(*setting.options.file, written, key, [&] { use(setting.options.text.constant(text)); });
  };
  read("think", written.think, [&](const std::string& text) { parse_think(text, made); });
  read("timeout", written.timeout,
       [&](const std::string& text) { made.request.timeout = parse_positive(text); });
  read("renew-on", written.renew_on,
       [&](const std::string& text) { made.renewed_on = parse_renewed_on(text); });
  if (written.until) {
    polling& until = made.until.emplace(polling{.name = made.name + ".wait"});
    read("until", written.until->every, [&](const std::string& text) { until.every = parse_positive(text); });
    read("until", written.until->limit, [&](const std::string& text) { until.limit = parse_positive(text); });
  }
  for (capture_definition each : written.captures) {
    at_key(*setting.options.file, written, "capture." + each.name, [&] {
      for (std::string* text : {&each.key, &each.regex}) *text = setting.options.text.constant(*text);
      made.captures.emplace_back(each);
    });
  }
  return made;
}

void add_flows(program& flows, const request_setting& setting) {
  std::vector<step*> common;
  for (const step_definition& each : flows.options.file->common)
    common.push_back(&add_step(flows, each, setting));
  for (const flow_definition& written : flows.options.file->flows) {
    flow& made = flows.flows.emplace_back(flow{.name = written.name, .steps = common});
    try {
      made.weight = parse_amount(setting.options.text.constant(written.weight));
    } catch (const setup_error& problem) {
      fail("{}:{}: weight: {}", setting.options.file->path, written.line, problem.what());
    }
    for (const step_definition& each : written.steps) made.steps.push_back(&add_step(flows, each, setting));
    const auto repeats = [](const step* each) { return each->once() == scope::iteration; };
    if (!flows.options.debug && std::ranges::none_of(made.steps, repeats))
      fail("{}:{}: every step of this flow runs once, so there is nothing to repeat",
           setting.options.file->path, written.line);
  }
  if (std::ranges::all_of(flows.flows, [](const flow& each) { return each.weight == 0; }))
    fail("{}: every weight is zero, so there is nothing to send", setting.options.file->path);
}

void require_distinct_names(const program& flows) {
  std::set<std::string_view> names;
  for (const step& each : flows.steps) {
    names.insert(each.name);
    if (names.size() > scenarios::max_names) {
      fail("{}:{}: there are more than {} names of steps; give several the same name",
           flows.options.file->path, each.written.request.line, scenarios::max_names);
    }
  }
  for (const step& each : flows.steps) {
    if (each.until && names.contains(each.until->name)) {
      fail("{}:{}: until: the wait is named {}, and so is a step; rename one", flows.options.file->path,
           each.written.line_of("until"), quote(each.until->name));
    }
  }
}

/// A form's token is good for one login, so the pages that have given it a value are fetched again.
std::vector<const step*> renewal_of(std::span<step* const> earlier, const step& login) {
  std::vector<const step*> all{&login};
  for (const step* each : std::views::reverse(earlier)) {
    const step& page = *each;
    const bool is_fed = std::ranges::any_of(all, [&](const step* later) { return page.feeds(*later); });
    if (is_fed && page.request.method == "GET" && (page.once() == scope::run) == (login.once() == scope::run))
      all.insert(all.begin(), &page);
  }
  return all;
}

/// Of several logins for one status, a step renews the last whose value it uses, or else the last.
void find_logins(std::span<step* const> earlier, step& each) {
  const wire::expectations& expected = each.request.expected.fixed();
  for (const bool must_feed : {true, false}) {
    for (const step* login : std::views::reverse(earlier)) {
      wire::status_set fresh = login->renewed_on & ~each.renews_on;
      if (fresh.none() || (must_feed && !login->feeds(each))) continue;
      for (unsigned status = 0; status < fresh.size(); ++status)
        fresh[status] = fresh[status] && !expected.accepts(status);
      each.logins.emplace_back(fresh, login);
      each.renews_on |= fresh;
    }
  }
}

void link_logins(program& flows) {
  for (const flow& own : flows.flows) {
    for (std::size_t i = 0; i < own.steps.size(); ++i) {
      step& each = *own.steps[i];
      const std::span earlier(own.steps.data(), i);
      if (each.once() != scope::run) find_logins(earlier, each);
      if (each.renewed_on.none()) continue;
      each.renewal = renewal_of(earlier, each);
      if (i + 1 == own.steps.size()) {
        fail("{}:{}: renew-on: no step follows; it belongs on the login, and not on a step that needs it",
             flows.options.file->path, each.written.line_of("renew-on"));
      }
    }
  }
}

std::set<std::string> names_in(const text_template& text) {
  std::set<std::string> names;
  std::ignore = text.sketch([&](const std::string& name) {
    names.insert(name);
    return "";
  });
  return names;
}

bool is_named_like_credential(const capture_definition& written) {
  using source = capture_definition::source;
  if (written.from == source::header && secrets::is_credential_header(written.key)) return true;
  if (written.from == source::cookie && secrets::is_credential_parameter(written.key)) return true;
  std::string words = fmt::format("{} {} {}", written.name, written.key, written.regex);
  std::ranges::replace_if(words, [](char c) { return !is_alphanumeric(c) && c != '_' && c != '-'; }, ' ');
  return std::ranges::any_of(split(words, ' '), secrets::is_credential_field);
}

void find_secrets(program& flows) {
  std::set<std::string> names;
  for (const step& each : flows.steps) {
    std::string head = "GET / HTTP/1.1\r\n";
    for (const step_request::header& field : each.request.headers) {
      flows.secrets.in_field(field.name, field.value);
      // Whatever a cookie is called, it may be a session's.
      if (secrets::is_credential_header(field.name)) names.merge(names_in(field.value));
      head += fmt::format("{}: {}\r\n", field.name, field.value.constant_text().value_or(""));
    }
    // A step's name or a variable may hold the same credential.
    secrets::learn_from_flags(head + "\r\n");
    flows.secrets.in_text(each.request.target);
    if (each.request.body) flows.secrets.in_text(*each.request.body);
    for (const capture& own : each.captures) {
      if (is_named_like_credential(own.written())) names.insert(own.written().name);
    }
  }
  for (const auto& [name, is_credential] : flows.secrets.placeholders()) {
    if (is_credential) names.insert(name);
  }
  std::set<std::string> captured;
  for (slot& each : flows.slots) {
    each.is_secret = !each.column && names.contains(each.name);
    if (each.is_secret) captured.insert(each.name);
  }
  for (step& each : flows.steps) {
    const auto holds_secret = [&](const text_template& text) {
      return std::ranges::any_of(names_in(text),
                                 [&](const std::string& name) { return captured.contains(name); });
    };
    each.written_url = each.request.target.text();
    each.has_secret_url = holds_secret(each.request.target);
    for (const step_request::header& field : each.request.headers) {
      if (holds_secret(field.value)) each.secret_headers.push_back(field.name);
    }
  }
}

void find_methods(program& flows, const engine::plan& plan) {
  std::unique_ptr<wire::grpc_schema> schema;
  std::map<std::string, std::shared_ptr<const wire::grpc_method>> methods;
  for (step& each : flows.steps) {
    if (each.written.grpc_method.empty()) continue;
    if (!schema) schema = grpc::load_schema(flows.options.schema);
    engine::plan aimed = plan;
    aimed.url = each.request.server;
    if (aimed.url.origin() != plan.url.origin())
      std::erase_if(aimed.fields, [](const auto& field) { return wire::is_bound_to_origin(field.first); });
    at_key(*flows.options.file, each.written, "grpc", [&] {
      const std::string name = flows.options.text.constant(each.written.grpc_method);
      auto& method = methods[aimed.url.origin() + name];
      if (!method) method = grpc::find_method(aimed, grpc::method_name(name), *schema);
      each.request.aim_at(method);
    });
  }
}

}  // namespace

program::program(const engine::plan& plan, flow_options given) : options(std::move(given)) {
  add_flows(*this, {plan, options});
  require_distinct_names(*this);
  bind_names(*this);
  link_logins(*this);
  find_secrets(*this);
  find_methods(*this, plan);
  for (step& each : steps) each.request.finish();
}

}  // namespace cowrk::flows
