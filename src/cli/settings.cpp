// What a result records about the command line.

#include "app/secrets.hpp"
#include "cli/load_flags.hpp"
#include "cli/sweep_text.hpp"
#include "cli/test_file.hpp"
#include "text/digest.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

const flag* flag_named(std::string_view name) {
  const flag* of_a_run = load_command().find(name);
  return of_a_run != nullptr ? of_a_run : versus_syntax().find(name);
}

/// The flag that a long name, or one of wrk's abbreviations, or a letter stands for. Null if none does.
const flag* flag_spelled(std::string_view name, char letter) {
  if (const flag* exact = flag_named(name)) return exact;
  for (const flag_group& group : load_command().groups) {
    for (const flag& entry : group.flags) {
      if (name.empty() ? letter != 0 && entry.letter == letter
                       : entry.has(flag::from_wrk) && entry.name.starts_with(name))
        return &entry;
    }
  }
  return nullptr;
}

struct value_place {
  /// Null if the word names no flag with a value.
  const flag* entry = nullptr;
  /// Where the value starts in the word. Nothing if it is the next word.
  std::optional<std::size_t> start;
};

value_place find_value(std::string_view word) {
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const flag* entry = flag_spelled(word.substr(0, equals).substr(2), 0);
    if (equals != std::string_view::npos) return {entry, equals + 1};
    return {entry != nullptr && !entry->value_name.empty() && !entry->has(flag::optional_value) ? entry
                                                                                                : nullptr};
  }
  // Switches may come before the letter that takes the value, as in -LH.
  for (std::size_t i = 1; i < word.size(); ++i) {
    const flag* entry = flag_spelled("", word[i]);
    if (entry != nullptr && !entry->value_name.empty())
      return {entry, i + 1 < word.size() ? std::optional(i + 1) : std::nullopt};
  }
  return {};
}

std::string mask_flag_value(std::string_view flag_name, std::string_view value) {
  if (flag_name != "sweep") return app::mask_value(secret_of(flag_name), value);
  const sweep_text sweep(value);
  std::vector<std::string> masked;
  masked.reserve(sweep.values.size());
  for (const std::string_view each : sweep.values) masked.push_back(mask_swept_value(sweep.name, each));
  return fmt::format("{}={}", value.substr(0, value.find('=')), join(masked, {&sweep.separator, 1}));
}

}  // namespace

std::vector<std::string> per_machine_settings() {
  std::vector<std::string> names;
  for (const flag* entry : load_command().all_flags()) {
    if (entry->changes == effect::machine) names.emplace_back(entry->name);
  }
  return names;
}

secret_kind secret_of(std::string_view setting) {
  if (const flag* entry = flag_named(setting)) return entry->secret;
  if (setting == "script-arguments") return secret_kind::whole;
  // A file from a later release may have other expectations.
  return setting.starts_with("expect-") ? secret_kind::in_text : secret_kind::none;
}

std::string mask_swept_value(std::string_view flag_name, std::string_view value) {
  return value == "off" ? std::string(value) : app::mask_value(secret_of(flag_name), value);
}

std::vector<std::string> mask_command_line(std::vector<std::string> words) {
  bool flags_ended = false;
  std::size_t operands = 0;
  const bool is_versus = words.size() > 1 && words[1] == "versus";
  const bool takes_path = is_versus || std::ranges::any_of(words, [](const std::string& word) {
                            return word.starts_with("--server");
                          });
  for (std::size_t i = is_versus ? 2 : 1; i < words.size(); ++i) {
    std::string& word = words[i];
    if (flags_ended || word.size() < 2 || word[0] != '-') {
      word = operands++ == 0 && (net::is_absolute_url(net::with_implied_scheme(word)) ||
                                 (takes_path && word.starts_with('/')))
                 ? app::mask_urls(net::with_implied_scheme(word))
                 : app::mask_whole(word);
    } else if (word == "--") {
      flags_ended = true;
    } else if (const auto [entry, start] = find_value(word); entry != nullptr && start) {
      word = word.substr(0, *start) + mask_flag_value(entry->name, std::string_view(word).substr(*start));
    } else if (entry != nullptr && ++i < words.size()) {
      words[i] = mask_flag_value(entry->name, words[i]);
    }
  }
  return words;
}

void mask_stored_command(metrics::run_result& result) {
  app::mask_settings(result, secret_of);
  result.origin.command_line = mask_command_line(std::move(result.origin.command_line));
}

std::map<std::string, std::string> describe_settings(const arguments& given, const engine::plan& plan) {
  std::map<std::string, std::string> settings;
  for (const auto& [name, values] : given.flags) {
    const flag& entry = *load_command().find(name);
    if (!entry.shapes_load()) continue;
    std::vector<std::string> masked;
    for (const std::string& value : values) masked.push_back(app::mask_value(entry.secret, value));
    settings[name] = entry.has(flag::repeats) ? join(masked, "; ") : masked.back();
  }
  // In one spelling, so that -c1k and -c1000, or a default and its value, compare as equal.
  settings["url"] = given.has("self") ? "--self" : plan.shown_url;
  settings["threads"] = std::to_string(plan.threads);
  settings["connections"] = std::to_string(plan.connections);
  settings["timeout"] = format_length(to_seconds(plan.timeout));
  settings["executor"] = io::name_of(plan.executor.kind);
  // The port is another in each run.
  for (auto& [name, value] : settings) {
    const std::string port = fmt::format(":{}", given.server_port);
    if (const std::size_t at = value.find(port); given.server_port != 0 && at != std::string::npos)
      value.replace(at, port.size(), ":{{port}}");
  }
  if (plan.length) settings["duration"] = format_length(to_seconds(*plan.length));
  if (plan.requests) settings["requests"] = std::to_string(*plan.requests);
  if (plan.rate > 0) settings["rate"] = fmt::format("{}", plan.rate);
  if (given.has("body-file"))
    settings["body-file-content"] =
        fmt::format("{} ({} bytes)", masked_digest(*plan.body), plan.body->size());
  if (given.config && given.config->targets) settings["config-targets"] = given.config->targets_digest;
  if (given.config && given.config->flows) settings["config-steps"] = given.config->flows_digest;
  if (given.operands.size() > 1) {
    std::vector<std::string> words(given.operands.begin() + 1, given.operands.end());
    // Word by word, as the first release did, so that its files have the same digest.
    for (std::string& word : words) word = net::mask_password(word);
    settings["script-arguments"] = app::mask_whole(join(words, " "));
  }
  return settings;
}

}  // namespace cowrk::cli
