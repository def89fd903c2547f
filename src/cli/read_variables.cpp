#include "cli/read_variables.hpp"

#include "cli/load_flags.hpp"
#include "cli/test_file.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"

namespace cowrk::cli {
namespace {

/// A value may hold {{env:NAME}}, and the variables before it.
void define(variables& vars, const std::string& name, const std::string& value, std::string_view place) {
  try {
    if (!is_value_name(name))
      fail("{} cannot name a variable; use letters, digits, - and _, but not seq or uuid", quote(name));
    vars.set(name, fill_constants(value, text_context::raw, placeholders::all, vars));
  } catch (const setup_error& problem) {
    fail("{}: {}", place, problem.what());
  }
}

/// TOML takes every line below [vars] for a variable, so a flag that stands there would do nothing.
void expect_use_if_flag(variables& vars, const std::string& name, const std::string& place) {
  if (name == "url" || load_command().find(name) != nullptr)
    vars.expect_use(name, place, "if it is for the whole test, move it above [vars]");
}

}  // namespace

void read_variables(arguments& given) {
  variables::list written;
  given.each("var", [&](const std::string& pair) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) fail("it has no =; write it like base=http://127.0.0.1:8080");
    if (given.server_port != 0 && pair.starts_with("port="))
      fail("cowrk picks the port of a server that it starts");
    written[pair.substr(0, equals)] = pair.substr(equals + 1);
  });
  const std::vector<test_file::setting> declared =
      given.config ? given.config->vars : std::vector<test_file::setting>();
  for (const auto& [name, value] : written) {
    if (std::ranges::count(declared, name, &test_file::setting::name) > 0) continue;
    define(given.vars, name, value, "--var");
    given.vars.expect_use(name, "--var", "check its spelling");
  }
  for (const test_file::setting& each : declared) {
    if (given.server_port != 0 && each.name == "port") continue;
    const std::string place = fmt::format("{}:{}", given.config->path, each.line);
    const auto [entry, is_files] = written.try_emplace(each.name, each.values.front());
    define(given.vars, each.name, entry->second, is_files ? place : "--var");
    expect_use_if_flag(given.vars, each.name, place);
  }
  given.flags.erase("var");
  for (const auto& [name, value] : written) given.flags["var"].push_back(fmt::format("{}={}", name, value));
}

}  // namespace cowrk::cli
