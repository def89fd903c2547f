#include "cli/read_workload.hpp"

#include "cli/complete_arguments.hpp"
#include "cli/load_flags.hpp"
#include "cli/read_body.hpp"
#include "cli/read_flows.hpp"
#include "cli/read_model.hpp"
#include "cli/read_streams.hpp"
#include "cli/test_file.hpp"
#include "core/shared_values.hpp"
#include "secrets/credentials.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "workloads/scenario/scenario_loader.hpp"

namespace cowrk::cli {
namespace {

template <class Trait>
void refuse_any(const arguments& given, Trait trait, std::string_view reason) {
  if (const flag* entry = given.first_with(trait)) fail("--{} cannot be used with {}", entry->name, reason);
}

bool wants_random_order(const arguments& given) {
  given.require_for("order", has_targets(given) || given.has("data"), "--targets or --data");
  return given.choice("order", {"sequential", "random"}) == 1;
}

bool continues_after_exception(const arguments& given) {
  return given.choice("on-exception", {"stop", "continue"}) == 1;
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

bool is_path(const targets::target& each) { return each.location.starts_with('/'); }

/// Refuses a URL of which the targets would use only a part.
void require_use_of_path(const engine::plan& plan, const std::deque<targets::target>& all) {
  if (std::ranges::any_of(all, is_path) && plan.url.target != "/") {
    fail(
        "the URL's path and query would not be sent, since a target's path starts at the server's root; end "
        "the URL at the port, and put the rest into the targets");
  }
}

/// Refuses a typed URL that the requests would pass by. `kind` is "target" or "step".
void require_use_of_url(const arguments& given, const engine::plan& plan,
                        const std::deque<targets::target>& all, std::string_view kind) {
  if (!given.typed.contains("url")) return;

  const auto origin_of = [&](const std::string& location) -> std::string {
    try {
      return net::parse_url(net::with_implied_scheme(targets::fill_origin(location, given.vars))).origin();
    } catch (const setup_error&) {
      // A target's mistake is refused later, with its line.
      return {};
    }
  };
  const std::string typed = plan.url.origin();
  const std::string replaced = given.config ? origin_of(given.config->url()) : "";
  bool is_used = std::ranges::any_of(all, is_path);
  for (const targets::target& each : all) {
    if (is_path(each) || (is_used && replaced.empty())) continue;
    const std::string origin = origin_of(each.location);
    is_used = is_used || origin == typed || origin.empty();
    if (!origin.empty() && origin == replaced && origin != typed) {
      fail("{}:{}: this {} would still go to {}, which the command line has replaced; write it as a path",
           targets_file(given), each.line, kind, origin);
    }
  }
  if (!is_used) {
    fail(
        "nothing would be sent to {0}, since every {1} has a whole URL elsewhere; leave it out, or write "
        "the {1}s as paths",
        typed, kind);
  }
}

bool has_placeholders(const arguments& given, const engine::plan& plan) {
  return has_templated_body(given, plan) ||
         has_placeholder(plan.url.target + '\n' + join(given.all("header"), "\n"),
                         text_rules_of(given).filled);
}

/// For a body that is sent as it is.
void declare_json(const arguments& given, engine::plan& plan) {
  if (plan.url.is_http() && !given.has("grpc") && plan.has_untyped_json())
    plan.fields.emplace_back("Content-Type", "application/json");
}

app::workload_options read_scenarios(const arguments& given, const engine::plan& plan,
                                     const scenarios::scenario_set& built_in) {
  refuse_any(given, need::no_scenario, "a C++ scenario, which builds its own requests");
  refuse_any(given, brings::streams, "a C++ scenario, which opens its own streams");
  if (plan.pipeline > 1)
    fail("--pipeline cannot be used with a C++ scenario, whose users await each response");
  for (const std::string_view name : wire::expectation_names)
    given.require_for(name, !plan.url.is_udp(),
                      "another URL than udp:// with a C++ scenario, which reads its own datagrams");
  if (!built_in.scenarios.empty() && given.has("script"))
    fail("--script cannot be used with this program, which has scenarios of its own");
  scenarios::scenario_options options{{given.operands.begin() + 1, given.operands.end()},
                                      given.text("data"),
                                      given.text("encoding"),
                                      wants_random_order(given),
                                      given.has("debug"),
                                      continues_after_exception(given),
                                      std::make_shared<grpc::method_catalog>(read_schema_files(given))};
  if (given.has("script")) return app::cpp_scenarios{given.text("script"), std::move(options)};
  return app::cpp_scenarios{built_in, std::move(options)};
}

app::workload_options read_flows(const arguments& given, engine::plan& plan, bool has_script) {
  if (has_script)
    fail("{}: [[step]] cannot be used with a script, which builds its own requests", given.config->path);
  flows::flow_options options = read_flow_options(given, plan);
  options.random_order = wants_random_order(given);
  options.continues_after_exception = continues_after_exception(given);
  std::deque<targets::target> requests;
  for (const flows::step_definition* each : options.file->steps()) requests.push_back(each->request);
  require_use_of_url(given, plan, requests, "step");
  return options;
}

}  // namespace

bool has_targets(const arguments& given) {
  return given.has("targets") || (given.config && given.config->targets);
}

targets::shared_targets read_targets(arguments& given) {
  if (!has_targets(given)) return {};
  static shared_values<targets::target_store> lists;
  const std::string path = targets_file(given);
  targets::shared_targets targets =
      !given.has("targets")
          ? given.config->targets
          : lists.get(file_identity(path) + given.text("encoding"), [&] {
              std::string bytes;
              given.read("targets", bytes, [&](const std::string& /*typed*/) { return read_file(path); });
              return targets::target_store(
                  targets::parse_targets(decode_text(std::move(bytes), path, given.text("encoding")), path));
            });
  if (!given.operands.empty()) return targets;
  for (const targets::target& entry : targets->kinds()) {
    if (entry.location.starts_with('/'))
      fail("{}:{}: a path needs the server's URL on the command line", path, entry.line);
  }
  given.operands.push_back(targets->kinds().front().location);
  return targets;
}

void read_replay(const arguments& given, engine::plan& plan, targets::shared_targets& targets) {
  if (!given.has("replay")) {
    if (targets && targets->kinds().front().at && !given.has("debug"))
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

  using entry = targets::target_store::entry;
  if (!std::ranges::is_sorted(targets->entries(), {}, &entry::at))
    targets = std::make_shared<const targets::target_store>(targets->sorted_by_time());
  const auto times = std::make_shared<std::vector<double>>();
  times->reserve(targets->size());
  for (const entry& each : targets->entries()) {
    if (each.at < 0 || targets->kinds()[each.kind].weight != 1)
      fail("{}:{}: for --replay, each target needs a time (at) and no weight", targets_file(given),
           each.line);
    times->push_back(each.at / speed);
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

app::workload_options read_workload(const arguments& given, engine::plan& plan,
                                    targets::shared_targets targets,
                                    const scenarios::scenario_set& built_in) {
  const bool has_script = given.has("script") || runs_scenarios(given, built_in);
  if (has_script && targets && !given.has("targets"))
    fail("{}: [[target]] cannot be used with a script, which builds its own requests", given.config->path);
  if (!has_script && has_placeholder(given.text("auth"), text_rules_of(given).filled))
    fail(
        "--auth: a placeholder would not be filled in here; put the encoded credentials into a column, and "
        "use -H");
  if (has_flows(given)) return read_flows(given, plan, has_script);
  given.require_for("user-data", false, "a flow: [[step]] tables in a test file");
  if (targets) require_use_of_path(plan, targets->kinds());
  if (targets) require_use_of_url(given, plan, targets->kinds(), "target");
  if (runs_scenarios(given, built_in)) return read_scenarios(given, plan, built_in);
  given.require_for("on-exception", false, "a C++ scenario or a flow");
  if (given.has("script")) {
    refuse_any(given, need::no_lua, "a Lua script, which builds its own requests");
    given.require_for("script", plan.url.is_http(),
                      "an http:// or https:// URL for Lua; raw TCP, UDP and WebSocket take a C++ scenario");
    return app::lua_script{given.text("script"), given.text("encoding"), given.operands};
  }
  if (given.operands.size() > 1) {
    // It may be the token of a header that lacks its quotes.
    const std::string& word = given.operands[1];
    fail("unexpected argument {}; only a script takes arguments, and a value with spaces needs quotes",
         quote(secrets::is_distinctive(word) ? word.substr(0, 3) + "..." : net::citable_url(word)));
  }

  const targets::text_rules rules = text_rules_of(given);
  const bool random_order = wants_random_order(given);
  if (const flag* writer = given.first_with(brings::prompts)) {
    if (targets)
      fail("{}: [[target]] cannot be used with --{}: cowrk then writes the requests itself",
           given.config->path, writer->name);
    return read_model_options(given);
  }
  if (!targets && !given.has("form") && !given.has("data") &&
      (plan.url.is_raw_stream() || !has_placeholders(given, plan))) {
    if (rules.filled == placeholders::known) {
      targets::warn_of_unknown_placeholder(plan.url.target + join(given.all("header"), "\n"));
      if (plan.body) targets::warn_of_unknown_placeholder(*plan.body);
    }
    declare_json(given, plan);
    return app::fixed_request{};
  }
  given.require_for("data", !plan.url.is_raw_stream(),
                    "an http://, https:// or udp:// URL, or a WebSocket's");
  if (plan.url.is_raw_stream() || (targets && !plan.url.is_http()))
    fail("targets need an http:// or https:// URL");
  return targets::request_options{std::move(targets),
                                  targets_file(given),
                                  given.text("data"),
                                  rules,
                                  random_order,
                                  given.all("form"),
                                  overriding_of(given),
                                  given.has("method"),
                                  has_templated_body(given, plan)};
}

}  // namespace cowrk::cli
