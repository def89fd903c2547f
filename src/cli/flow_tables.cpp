#include "cli/flow_tables.hpp"

#include "text/strings.hpp"
#include "wire/expectations.hpp"

namespace cowrk::cli {
namespace {

using client::reply_kind;
using flows::capture_definition;
using flows::step_definition;

const std::vector<std::string_view>& step_keys() {
  static const std::vector<std::string_view> keys = [] {
    std::vector<std::string_view> all = targets::target_keys();
    all.insert(all.end(), {"capture", "once", "renew-on", "until", "think", "timeout", "follow-redirects",
                           "clear-cookies", "sse", "llm", "grpc"});
    return all;
  }();
  return keys;
}

std::string filled_text_of(const toml::node& value) {
  std::string text = text_of(value);
  if (text.empty()) fail("it is empty");
  return text;
}

void require_known(const toml::table& keys, const std::vector<std::string_view>& known) {
  for (const auto& [key, value] : keys) {
    if (std::ranges::count(known, key.str()) == 0)
      fail("{}{}", unknown_key(key.str(), known),
           nearest_name(key.str(), known).empty() ? "; use " + join({known.begin(), known.end()}, ", ") : "");
  }
}

capture_definition read_capture(std::string_view name, const toml::node& value) {
  using enum capture_definition::source;
  if (!is_value_name(name))
    fail("a capture's name has only letters, digits, - and _, and is not seq or uuid");
  const toml::table* keys = value.as_table();
  if (keys == nullptr || keys->empty())
    fail(R"(say where its value is, like capture.{} = {{ json = "/id" }})", name);
  require_known(*keys, {"json", "header", "cookie", "form", "regex", "decode"});
  capture_definition made{std::string(name)};
  for (const auto& [key, from] :
       {std::pair("json", json), {"header", header}, {"cookie", cookie}, {"form", form}}) {
    const toml::node* given = keys->get(key);
    if (given == nullptr) continue;
    if (made.from != body) fail("it takes only one of json, header, cookie and form");
    made.from = from;
    made.key = text_of(*given);
  }
  if (const toml::node* regex = keys->get("regex")) made.regex = filled_text_of(*regex);
  if (made.from == body && made.regex.empty()) fail("it needs json, header, cookie, form or regex");
  if (const toml::node* coding = keys->get("decode")) {
    const std::string kind = text_of(*coding);
    if (kind != "url" && kind != "html") fail(R"(decode takes "url" or "html")");
    made.escapes = kind == "url" ? capture_definition::coding::url : capture_definition::coding::html;
  }
  return made;
}

flows::until_definition read_until(const toml::node& value) {
  constexpr std::string_view example =
      R"(write it like until = { json = "/state=done", every = "200ms", limit = "30s" })";
  const toml::table* keys = value.as_table();
  if (keys == nullptr) fail("{}", example);
  require_known(*keys, {"json", "status", "header", "body", "every", "limit"});
  flows::until_definition made;
  for (const auto& [key, given] : *keys) {
    if (key == "every" || key == "limit") {
      (key == "every" ? made.every : made.limit) = filled_text_of(given);
      continue;
    }
    for (std::string& text : texts_of(given, true))
      made.conditions.emplace_back(fmt::format("expect-{}", key.str()), std::move(text));
  }
  if (made.conditions.empty() || made.limit.empty()) fail("it needs a condition and a limit; {}", example);
  return made;
}

void set_replies(step_definition& step, reply_kind kind) {
  if (step.replies != reply_kind::whole) fail("a step takes only one of sse, llm and grpc");
  step.replies = kind;
}

void set_key(step_definition& step, std::string_view name, const toml::node& value) {
  if (name == "weight") fail("steps run in order; a [[flow]] has a weight");
  if (name == "at") fail("steps run in order; think pauses between them");
  if (name == "once") {
    const std::string scope = value.value_or(std::string());
    if (scope != "user" && scope != "run") fail(R"(it takes "user" or "run")");
    step.once = scope == "user" ? flows::scope::user : flows::scope::run;
  } else if (name == "until") {
    step.until = read_until(value);
  } else if (name == "renew-on") {
    step.renew_on = join(texts_of(value, true), ",");
    if (step.renew_on.empty()) fail("it is empty");
  } else if (name == "think" || name == "timeout") {
    (name == "think" ? step.think : step.timeout) = filled_text_of(value);
  } else if (name == "follow-redirects") {
    step.follows_redirects = switch_of(value);
  } else if (name == "clear-cookies") {
    step.clears_cookies = switch_of(value);
  } else if (name == "sse" || name == "llm") {
    if (switch_of(value)) set_replies(step, name == "sse" ? reply_kind::events : reply_kind::model_events);
  } else if (name == "grpc") {
    step.grpc_method = filled_text_of(value);
    set_replies(step, reply_kind::grpc);
  } else {
    set_target_key(step.request, name, value);
  }
}

void read_captures(const toml::key& key, const toml::node& value, const toml_places& places,
                   step_definition& step) {
  if (!value.is_table())
    places.at(key, [] { fail(R"(give each capture a name, like capture.id = {{ json = "/id" }})"); });
  for (const auto& [name, source] : *value.as_table()) {
    const std::size_t line = step.lines[fmt::format("capture.{}", name.str())] = places.line_of(name);
    try {
      step.captures.emplace_back(read_capture(name.str(), source)).line = line;
    } catch (const setup_error& problem) {
      fail("{}:{}: capture.{}: {}", places.path, line, printable(name.str()), problem.what());
    }
  }
  std::ranges::sort(step.captures, {},
                    [](const capture_definition& each) { return std::tie(each.line, each.name); });
}

void refuse_misfits(const step_definition& step, const std::string& path) {
  const auto refuse = [&](std::string_view key, std::string_view reason) {
    if (step.lines.contains(key)) fail("{}:{}: {}: {}", path, step.line_of(key), key, reason);
  };
  if (step.replies == reply_kind::model_events)
    refuse("until", "a model's answer is read to its end, and not polled");
  if (step.replies != reply_kind::grpc) return;
  for (const std::string_view key : {"method", "form", "body-base64", "follow-redirects", "expect-status"})
    refuse(key, "it is for plain HTTP; a call has its body as JSON, and only OK is right");
}

step_definition read_step(const toml::table& keys, const toml_places& places, std::string_view table) {
  step_definition step{{.line = places.line_of(keys)}};
  for (const auto& item : keys) {
    const std::string_view name = target_key_of(item.first);
    places.require_known(item.first, step_keys(), table);
    step.lines.emplace(name, places.line_of(item.first));
    if (name == "capture") {
      read_captures(item.first, item.second, places, step);
    } else {
      places.at(item.first, [&] { set_key(step, name, item.second); });
    }
  }
  if (keys.contains("url") ? keys.contains("path") : !keys.contains("path") && step.grpc_method.empty())
    fail("{}:{}: a step needs one url, which may be a path", places.path, step.request.line);
  refuse_misfits(step, places.path);
  return step;
}

void read_steps(const toml::key& key, const toml::node& value, const toml_places& places,
                std::string_view table, std::vector<step_definition>& into) {
  if (!value.is_array_of_tables())
    fail("{}:{}: begin each step with a line {}", places.path, places.line_of(key), table);
  for (const toml::node& each : *value.as_array()) into.push_back(read_step(*each.as_table(), places, table));
}

flows::flow_definition read_flow(const toml::table& keys, const toml_places& places) {
  flows::flow_definition flow{.line = places.line_of(keys)};
  for (const auto& item : keys) {
    const toml::key& key = item.first;
    if (key != "name" && key != "weight" && std::ranges::count(step_keys(), key.str()) > 0)
      fail("{}:{}: {} is for a step; put a line [[flow.step]] above it", places.path, places.line_of(key),
           key.str());
    places.require_known(key, {"name", "weight", "step"}, "[[flow]]");
    if (key == "step") {
      read_steps(key, item.second, places, "[[flow.step]]", flow.steps);
    } else {
      places.at(key, [&] { (key == "name" ? flow.name : flow.weight) = filled_text_of(item.second); });
    }
  }
  if (flow.steps.empty())
    fail("{}:{}: this flow has no step; begin each with a line [[flow.step]]", places.path, flow.line);
  return flow;
}

}  // namespace

void read_flow_tables(const toml::key& key, const toml::node& value, const toml_places& places,
                      flows::flow_file& into) {
  if (key == "step") {
    read_steps(key, value, places, "[[step]]", into.common);
    return;
  }
  if (!value.is_array_of_tables())
    fail("{}:{}: begin each flow with a line [[flow]], and its steps below that", places.path,
         places.line_of(key));
  for (const toml::node& each : *value.as_array()) {
    flows::flow_definition& added = into.flows.emplace_back(read_flow(*each.as_table(), places));
    if (added.name.empty()) added.name = fmt::format("flow {}", into.flows.size());
  }
}

void complete_flows(flows::flow_file& file) {
  if (file.flows.empty())
    file.flows.push_back(
        {.name = "flow", .line = file.common.front().request.line, .steps = std::exchange(file.common, {})});
  const std::size_t steps = file.steps().size();
  if (steps > flows::most_steps)
    fail("{}: it has {} steps, and the limit is {}", file.path, steps, flows::most_steps);
  for (const step_definition& each : file.common) {
    if (each.once == flows::scope::iteration) {
      fail(
          "{}:{}: beside [[flow]], a [[step]] is a login for all flows, and needs once; write any other as "
          "[[flow.step]]",
          file.path, each.request.line);
    }
  }
}

}  // namespace cowrk::cli
