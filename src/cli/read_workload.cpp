#include "cli/read_workload.hpp"

#include "cli/load_flags.hpp"
#include "cli/read_streams.hpp"
#include "cli/test_file.hpp"
#include "core/shared_values.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "workloads/scenario/scenario_loader.hpp"
#include "workloads/targets/slips.hpp"

namespace cowrk::cli {
namespace {

template <class Trait>
void refuse_any(const arguments& given, Trait trait, std::string_view reason) {
  if (const flag* entry = given.first_with(trait)) fail("--{} cannot be used with {}", entry->name, reason);
}

void refuse_placeholders(const arguments& given, std::string_view name, std::string_view advice) {
  given.each(name, [&](const std::string& value) {
    if (value.find("{{") != std::string::npos) fail("a placeholder would not be filled in here; {}", advice);
  });
}

bool wants_random_order(const arguments& given) {
  given.require_for("order", has_targets(given) || given.has("data"), "--targets or --data");
  return given.choice("order", {"sequential", "random"}) == 1;
}

std::string targets_file(const arguments& given) {
  return given.config && !given.has("targets") ? given.config->path : input_path(given.text("targets"));
}

std::set<std::string, std::less<>> overriding_of(const arguments& given) {
  const bool is_test_file = !given.has("targets");
  std::set<std::string, std::less<>> names;
  for (const std::string& name : given.typed) {
    const flag* entry = load_command().find(name);
    const bool is_body = entry != nullptr && entry->has(topic::body);
    if (name.ends_with(':') || (is_test_file && (is_body || name == "method" || name == "expect-status")))
      names.insert(is_body ? "body" : name);
  }
  return names;
}

/// A path replaces the whole of the URL's, and a whole URL ignores it.
void warn_of_unused_url(const arguments& given, const engine::plan& plan,
                        const std::vector<targets::target>& all) {
  const auto is_path = [](const targets::target& each) { return each.location.starts_with('/'); };
  const auto paths = static_cast<std::size_t>(std::count_if(all.begin(), all.end(), is_path));
  if (paths > 0 && plan.url.target != "/")
    warn_once("the URL's own path and query are not sent; each target's path starts at the server's root");
  const auto is_elsewhere = [&](const targets::target& each) {
    return net::is_absolute_url(each.location) &&
           !each.location.starts_with(plan.url.scheme + "://" + plan.url.authority);
  };
  if (given.typed.contains("url") && !given.has("targets") &&
      std::any_of(all.begin(), all.end(), is_elsewhere))
    warn_once("some targets have whole URLs, and still go there, not to the URL on the command line");
}

/// These keep their meaning, since a script may rely on it.
void warn_of_slips(const arguments& given, const engine::plan& plan) {
  std::string capitals = plan.method;
  std::transform(capitals.begin(), capitals.end(), capitals.begin(),
                 [](unsigned char c) { return std::toupper(c); });
  if (capitals != plan.method && targets::is_usual_method(capitals))
    warn_once(fmt::format("--method: {} is sent as typed, and servers expect capitals; write {}", plan.method,
                          capitals));
  if (given.text("body").starts_with('@'))
    warn_once("--body: its text is sent as it is, with the @; to send a file, write --body-file FILE");
}

app::workload_options read_scenarios(const arguments& given, const engine::plan& plan,
                                     const scenarios::scenario_set& built_in) {
  refuse_any(given, need::no_scenario, "a C++ scenario, which builds its own requests");
  refuse_any(given, brings::streams, "a C++ scenario, which opens its own streams");
  if (given.has("data")) refuse_placeholders(given, "header", "a scenario reads rows with next_row()");
  if (plan.pipeline > 1)
    fail("--pipeline cannot be used with a C++ scenario, whose users await each response");
  if (!built_in.scenarios.empty() && given.has("script"))
    fail("--script cannot be used with this program, which has scenarios of its own");
  scenarios::scenario_options options{{given.operands.begin() + 1, given.operands.end()},
                                      given.text("data"),
                                      wants_random_order(given),
                                      given.has("debug"),
                                      given.choice("on-exception", {"stop", "continue"}) == 1,
                                      std::make_shared<grpc::method_catalog>(read_schema_files(given))};
  if (given.has("script")) return app::cpp_scenarios{given.text("script"), std::move(options)};
  return app::cpp_scenarios{built_in, std::move(options)};
}

}  // namespace

bool has_targets(const arguments& given) {
  return given.has("targets") || (given.config && given.config->targets);
}

targets::shared_targets read_targets(arguments& given) {
  if (!has_targets(given)) return {};
  if (given.text("targets") == "-" && given.text("data") == "-")
    fail("--targets and --data cannot both be standard input");
  static shared_values<std::vector<targets::target>> lists;
  const std::string path = targets_file(given);
  targets::shared_targets targets =
      !given.has("targets") ? given.config->targets : lists.get(file_identity(path), [&] {
        std::string bytes;
        given.read("targets", bytes, [&](const std::string& /*typed*/) { return read_file(path); });
        return targets::parse_targets(std::move(bytes), path);
      });
  if (!given.operands.empty()) return targets;
  for (const targets::target& entry : *targets) {
    if (entry.location.starts_with('/'))
      fail("{}:{}: a path needs the server's URL on the command line", path, entry.line);
  }
  given.operands.push_back(targets->front().location);
  return targets;
}

void read_replay(const arguments& given, engine::plan& plan, targets::shared_targets& targets) {
  if (!given.has("replay")) {
    if (targets && targets->front().at && !given.has("debug"))
      warn_once("the targets' times are not used; add --replay to send each once, at its time");
    return;
  }
  if (!targets)
    fail("--replay needs targets that have times; cowrk import makes them of a log or a HAR file");
  double speed = 1;
  given.each("replay", [&](std::string_view text) {
    speed = text == "true" ? 1 : parse_amount(text.substr(0, text.size() - (text.ends_with('x') ? 1 : 0)));
    if (speed < 0.01) fail("{} is too slow; use a speed such as 0.5 or 10", quote(text));
  });

  const auto is_earlier = [](const targets::target& a, const targets::target& b) {
    return std::tie(a.at, a.line) < std::tie(b.at, b.line);
  };
  if (!std::is_sorted(targets->begin(), targets->end(), is_earlier)) {
    const auto sorted = std::make_shared<std::vector<targets::target>>(*targets);
    std::sort(sorted->begin(), sorted->end(), is_earlier);
    targets = sorted;
  }
  const auto times = std::make_shared<std::vector<double>>();
  for (const targets::target& entry : *targets) {
    if (!entry.at || entry.weight != 1)
      fail("{}:{}: for --replay, each target needs a time (at) and no weight", targets_file(given),
           entry.line);
    times->push_back(*entry.at / speed);
  }
  plan.arrival_times = times;
  plan.requests = std::min<std::uint64_t>(plan.requests.value_or(UINT64_MAX), times->size());
  if (!given.has("duration")) plan.length.reset();
}

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in) {
  return !built_in.scenarios.empty() || !built_in.setups.empty() ||
         (given.has("script") &&
          scenarios::kind_of_script(given.text("script")) != scenarios::script_kind::lua);
}

app::workload_options read_workload(const arguments& given, const engine::plan& plan,
                                    targets::shared_targets targets,
                                    const scenarios::scenario_set& built_in) {
  const bool has_script = given.has("script") || runs_scenarios(given, built_in);
  if (has_script && targets && !given.has("targets"))
    fail("{}: [[target]] cannot be used with a script, which builds its own requests", given.config->path);
  warn_of_slips(given, plan);
  if (targets) warn_of_unused_url(given, plan, *targets);
  if (runs_scenarios(given, built_in)) return read_scenarios(given, plan, built_in);
  given.require_for("on-exception", false, "a C++ scenario");
  if (given.has("script")) {
    refuse_any(given, need::no_lua, "a Lua script, which builds its own requests");
    given.require_for("script", plan.url.is_http(),
                      "an http:// or https:// URL for Lua; raw TCP and WebSocket take a C++ scenario");
    return app::lua_script{given.text("script"), given.operands};
  }
  if (given.operands.size() > 1)
    fail("unexpected argument {}; only a script takes arguments",
         quote(net::mask_password(given.operands[1])));

  const bool templated = given.has("template") || given.has("data");
  const bool random_order = wants_random_order(given);
  if (templated) refuse_placeholders(given, "auth", "put the encoded credentials into a column, and use -H");
  if (!templated && !targets && !given.has("form")) {
    targets::warn_of_placeholder(plan.url.target + join(given.all("header"), "\n"));
    if (plan.body) targets::warn_of_placeholder(*plan.body);
    const bool is_plain_http = plan.url.is_http() && !given.has("grpc");
    if (plan.body && is_plain_http && wire::find_field(plan.fields, "content-type") == nullptr)
      targets::warn_of_untyped_json(*plan.body);
    return app::fixed_request{};
  }
  given.require_for("data", !plan.url.is_raw(), "an http:// or https:// URL, or a WebSocket's");
  if (plan.url.is_raw() || (targets && !plan.url.is_http())) fail("targets need an http:// or https:// URL");
  return targets::request_options{
      std::move(targets), targets_file(given), given.text("data"),   templated,
      random_order,       given.all("form"),   overriding_of(given), given.has("method")};
}

}  // namespace cowrk::cli
