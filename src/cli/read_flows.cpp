#include "cli/read_flows.hpp"

#include "cli/complete_arguments.hpp"
#include "cli/read_streams.hpp"
#include "cli/test_file.hpp"

namespace cowrk::cli {
namespace {

void refuse_flags(const arguments& given) {
  const std::string& file = given.config->path;
  for (const flag* entry : given.entries()) {
    if (entry->has(brings::streams) || entry->has(brings::prompts) ||
        (entry->has(need::no_scenario) && !entry->has(topic::placeholders)))
      fail(
          "--{} cannot be used with the flow in {}: each step says what it sends, and how its answer is read",
          entry->name, file);
  }
  if (given.has("replay"))
    fail("--replay cannot be used with a flow, whose steps follow each other; use think");
}

void refuse_unused_flags(const arguments& given) {
  const std::vector<const flows::step_definition*> steps = given.config->flows->steps();
  const auto has_step = [&](auto matches) { return std::ranges::any_of(steps, matches); };
  given.require(need::grpc_calls, has_step([](const auto* each) { return !each->grpc_method.empty(); }),
                "a step with grpc");
  given.require_for("goodput",
                    has_step([](const auto* each) { return each->replies != client::reply_kind::whole; }),
                    "a step with sse, llm or grpc");
  if (given.has("no-template") && has_step([](const auto* each) { return !each->captures.empty(); }))
    fail("--no-template cannot be used with a flow that has captures, since none would be filled in");
}

void refuse_misfits(const arguments& given, const engine::plan& plan) {
  if (plan.pipeline > 1) fail("--pipeline cannot be used with a flow, whose users await each response");
  if (!plan.url.is_http()) fail("{}: a flow needs an http:// or https:// URL", given.config->path);
  if (plan.url.target.find('?') != std::string::npos)
    fail("the URL of a flow goes before each step's path, so it can have no query");
  if (given.operands.size() > 1) fail("a flow takes no arguments after the URL; give it values with --var");
}

}  // namespace

bool has_flows(const arguments& given) { return given.config && given.config->flows; }

void complete_flow_flags(arguments& given) {
  if (!has_flows(given)) return;
  refuse_flags(given);
  const targets::text_rules rules = text_rules_of(given);
  const flows::step_definition& first = *given.config->flows->steps().front();
  const bool has_url = !given.operands.empty();
  try {
    const std::string& written = has_url ? given.operands.front() : first.request.location;
    if (!has_url && (written.empty() || written.starts_with('/')))
      fail("a path needs the server's URL, on the command line or as url at the top");
    const std::string url = net::with_implied_scheme(targets::fill_origin(written, rules.vars));
    if (has_url) {
      given.operands.front() = rules.constant(url, text_context::url);
    } else {
      const net::url server = net::parse_url(url);
      given.operands.push_back(fmt::format("{}://{}/", server.scheme, server.scoped_authority()));
    }
  } catch (const setup_error& problem) {
    if (given.typed.contains("url")) throw;
    const auto& settings = given.config->settings;
    const auto own = std::ranges::find(settings, "url", &test_file::setting::name);
    fail("{}:{}: url: {}", given.config->path, own != settings.end() ? own->line : first.line_of("url"),
         problem.what());
  }
}

flows::flow_options read_flow_options(const arguments& given, engine::plan& plan) {
  flows::flow_options options{
      .file = given.config->flows,
      .text = text_rules_of(given),
      .data_file = given.text("data"),
      .user_data_file = given.text("user-data"),
      .overriding = given.typed,
      .header_place = given.places.contains("header") ? given.places.at("header") + ": header" : "--header",
      .schema = read_schema_files(given),
      .debug = given.has("debug")};
  refuse_misfits(given, plan);
  refuse_unused_flags(given);
  for (const auto& [name, value] : std::exchange(plan.fields, {})) {
    text_template text;
    try {
      text.append(value, text_context::header, options.text.filled);
      text.fill_in(options.text.vars);
    } catch (const setup_error& problem) {
      fail("{}: {}", options.header_place, problem.what());
    }
    const std::optional<std::string> constant = text.constant_text();
    (constant ? plan.fields : options.varying_headers).emplace_back(name, constant.value_or(value));
  }
  return options;
}

}  // namespace cowrk::cli
