// What a result records about the command line.

#include "cli/load_flags.hpp"
#include "cli/sweep_text.hpp"
#include "core/number_format.hpp"
#include "core/text.hpp"

namespace cowrk::cli {
namespace {

bool carries_credentials(std::string_view header_name) {
  const std::initializer_list<std::string_view> hints{"auth", "cookie", "token", "secret", "key", "password"};
  return std::any_of(hints.begin(), hints.end(),
                     [&](std::string_view hint) { return contains_ignoring_case(header_name, hint); });
}

}  // namespace

std::string mask_value(std::string_view flag_name, std::string_view value) {
  const std::string_view name = value.substr(0, value.find(':'));
  if (flag_name == "auth") return fmt::format("{}:***", name);
  if (flag_name == "header" && carries_credentials(name)) return fmt::format("{}: ***", name);
  if (flag_name == "proxy" && !net::is_absolute_url(value))
    return net::mask_password(fmt::format("://{}", value)).substr(3);
  if (flag_name != "sweep") return net::mask_password(value);

  const sweep_text sweep(value);
  std::vector<std::string> masked;
  masked.reserve(sweep.values.size());
  for (const std::string_view each : sweep.values) masked.push_back(mask_value(sweep.name, each));
  return fmt::format("{}={}", value.substr(0, value.find('=')), join(masked, {&sweep.separator, 1}));
}

std::vector<std::string> mask_secrets(std::vector<std::string> words, const arguments& given) {
  for (std::string& word : words) {
    // A value is always the end of its word, however the flag is spelled.
    for (const std::string_view name : {"header", "auth", "proxy", "sweep"}) {
      for (const std::string& value : given.all(name)) {
        if (word.ends_with(value))
          word.replace(word.size() - value.size(), value.size(), mask_value(name, value));
      }
    }
    word = net::mask_password(word);
  }
  return words;
}

std::map<std::string, std::string> describe_settings(const arguments& given, const engine::plan& plan) {
  std::map<std::string, std::string> settings;
  for (const auto& [name, values] : given.flags) {
    const flag& entry = *load_command().find(name);
    if (!entry.has(flag::shapes_load)) continue;
    std::vector<std::string> masked;
    for (const std::string& value : values) masked.push_back(mask_value(name, value));
    settings[name] = entry.has(flag::repeats) ? join(masked, "; ") : masked.back();
  }
  // In one spelling, so that -c1k and -c1000, or a default and its value, compare as equal.
  settings["url"] = given.has("self") ? "--self" : plan.shown_url;
  settings["threads"] = std::to_string(plan.threads);
  settings["connections"] = std::to_string(plan.connections);
  settings["timeout"] = format_length(to_seconds(plan.timeout));
  settings["executor"] = io::name_of(plan.executor.kind);
  if (plan.length) settings["duration"] = format_length(to_seconds(*plan.length));
  if (plan.requests) settings["requests"] = std::to_string(*plan.requests);
  if (plan.rate > 0) settings["rate"] = fmt::format("{}", plan.rate);
  if (given.operands.size() > 1) {
    settings["script-arguments"] =
        join(mask_secrets({given.operands.begin() + 1, given.operands.end()}, given), " ");
  }
  return settings;
}

}  // namespace cowrk::cli
