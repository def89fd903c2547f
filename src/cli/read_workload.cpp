#include "cli/read_workload.hpp"

#include "core/files.hpp"
#include "core/shared_values.hpp"
#include "core/text.hpp"
#include "workloads/scenario/scenario_loader.hpp"

namespace cowrk::cli {
namespace {

void refuse_any(const arguments& given, std::initializer_list<std::string_view> names,
                std::string_view reason) {
  for (const std::string_view name : names) {
    if (given.has(name)) fail("--{} cannot be used with {}", name, reason);
  }
}

void refuse_placeholders(const arguments& given, std::string_view name, std::string_view advice) {
  given.each(name, [&](const std::string& value) {
    if (value.find("{{") != std::string::npos) fail("a placeholder would not be filled in here; {}", advice);
  });
}

bool wants_random_order(const arguments& given) {
  given.require_for("order", given.has("targets") || given.has("data"), "--targets or --data");
  return given.choice("order", {"sequential", "random"}) == 1;
}

app::workload_options read_scenarios(const arguments& given, const engine::plan& plan,
                                     const scenarios::scenario_set& built_in) {
  refuse_any(given, {"targets", "template", "method", "body", "body-file", "message-size"},
             "a C++ scenario, which builds its own requests");
  if (given.has("data")) refuse_placeholders(given, "header", "a scenario reads rows with next_row()");
  if (plan.pipeline > 1)
    fail("--pipeline cannot be used with a C++ scenario, whose users await each response");
  if (!built_in.scenarios.empty())
    refuse_any(given, {"script"}, "this program, which has scenarios of its own");
  scenarios::scenario_options options{{given.operands.begin() + 1, given.operands.end()},
                                      given.text("data"),
                                      wants_random_order(given),
                                      given.has("debug")};
  if (given.has("script")) return app::cpp_scenarios{given.text("script"), std::move(options)};
  return app::cpp_scenarios{built_in, std::move(options)};
}

}  // namespace

targets::shared_targets read_targets(arguments& given) {
  if (!given.has("targets")) return {};
  static shared_values<std::vector<targets::target>> lists;
  targets::shared_targets targets = lists.get(file_identity(given.text("targets")), [&] {
    std::string bytes;
    given.read("targets", bytes, read_file);
    return targets::parse_targets(std::move(bytes), given.text("targets"));
  });
  if (!given.operands.empty()) return targets;
  for (const targets::target& entry : *targets) {
    if (entry.location.starts_with('/')) {
      fail("{}:{}: a path needs the server's URL on the command line", given.text("targets"), entry.line);
    }
  }
  given.operands.push_back(targets->front().location);
  return targets;
}

bool runs_scenarios(const arguments& given, const scenarios::scenario_set& built_in) {
  return !built_in.scenarios.empty() || !built_in.setups.empty() ||
         (given.has("script") &&
          scenarios::kind_of_script(given.text("script")) != scenarios::script_kind::lua);
}

app::workload_options read_workload(const arguments& given, const engine::plan& plan,
                                    targets::shared_targets targets,
                                    const scenarios::scenario_set& built_in) {
  if (runs_scenarios(given, built_in)) return read_scenarios(given, plan, built_in);
  if (given.has("script")) {
    refuse_any(given, {"targets", "template", "data", "order"},
               "a Lua script, which builds its own requests");
    given.require_for("script", plan.url.is_http(),
                      "an http:// or https:// URL for Lua; raw TCP takes a C++ scenario");
    return app::lua_script{given.text("script"), given.operands};
  }
  if (given.operands.size() > 1)
    fail("unexpected argument {}; only a script takes arguments",
         quote(net::mask_password(given.operands[1])));

  const bool templated = given.has("template") || given.has("data");
  const bool random_order = wants_random_order(given);
  if (templated) refuse_placeholders(given, "auth", "put the encoded credentials into a column, and use -H");
  if (!templated && !targets) return app::fixed_request{};
  given.require_for("data", plan.url.is_http(), "an http:// or https:// URL");
  return targets::request_options{std::move(targets), given.text("targets"), given.text("data"), templated,
                                  random_order};
}

}  // namespace cowrk::cli
