#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/text.hpp"

namespace cowrk::cli {
namespace {

void declare(CLI::App& app, const command& syntax) {
  app.set_help_flag();
  app.allow_extras();
  for (const flag_group& group : syntax.groups) {
    for (const flag& entry : group.flags) {
      const std::string names =
          (entry.letter != 0 ? fmt::format("-{},", entry.letter) : "") + fmt::format("--{}", entry.name);
      const bool is_switch = entry.value_name.empty() || entry.has(flag::optional_value);
      CLI::Option* option = is_switch ? app.add_flag(names) : app.add_option(names)->allow_extra_args(false);
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
}

/// The flag of wrk's that `prefix` abbreviates, if there is exactly one.
const flag* abbreviated(const command& syntax, std::string_view prefix) {
  const flag* found = nullptr;
  for (const flag_group& group : syntax.groups) {
    for (const flag& entry : group.flags) {
      if (!entry.has(flag::from_wrk) || !entry.name.starts_with(prefix)) continue;
      if (found != nullptr) return nullptr;
      found = &entry;
    }
  }
  return found;
}

/// Whether `word` is a cluster of short flags whose last one takes the next word as its value.
bool awaits_value(const command& syntax, std::string_view word) {
  for (std::size_t i = 1; i < word.size() && word[0] == '-'; ++i) {
    for (const flag_group& group : syntax.groups) {
      const auto takes_value = [&](const flag& entry) {
        return entry.letter == word[i] && !entry.value_name.empty();
      };
      if (std::any_of(group.flags.begin(), group.flags.end(), takes_value)) return i + 1 == word.size();
    }
  }
  return false;
}

/// Spells the words so that CLI11 reads them as wrk's getopt would. What follows "--" goes to `rest`.
std::vector<std::string> normalise(const command& syntax, const std::vector<std::string>& words,
                                   std::vector<std::string>& rest) {
  std::vector<std::string> plain;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      rest.assign(word + 1, words.end());
      break;
    }
    bool value_follows = false;
    if (word->starts_with("--")) {
      std::string_view value = std::string_view(*word).substr(2);
      const bool has_value = value.find('=') != std::string_view::npos;
      const std::string_view name = take_until(value, '=');
      const flag* entry = syntax.find(name) != nullptr ? syntax.find(name) : abbreviated(syntax, name);
      if (entry == nullptr) fail("unknown flag {}; --help lists the flags", quote(fmt::format("--{}", name)));
      if (has_value && entry->value_name.empty()) fail("--{} takes no value", entry->name);
      const bool attached = entry->has(flag::optional_value);
      plain.push_back(
          fmt::format("--{}{}{}", entry->name, attached && has_value ? "=" : "", attached ? value : ""));
      if (has_value && !attached) plain.emplace_back(value);
      value_follows = !has_value && !attached && !entry->value_name.empty();
    } else {
      plain.push_back(*word);
      value_follows = awaits_value(syntax, *word);
    }
    if (value_follows && word + 1 == words.end())
      fail("{} needs a value; --help shows its form", printable(*word));
    if (value_follows) plain.push_back(*++word);
  }
  return plain;
}

}  // namespace

const flag* command::find(std::string_view flag_name) const {
  for (const flag_group& group : groups) {
    for (const flag& entry : group.flags) {
      if (entry.name == flag_name) return &entry;
    }
  }
  return nullptr;
}

arguments::arguments(const command& syntax, const std::vector<std::string>& words) {
  CLI::App app;
  declare(app, syntax);
  std::vector<std::string> rest;
  std::vector<std::string> stack = normalise(syntax, words, rest);
  std::reverse(stack.begin(), stack.end());
  try {
    app.parse(stack);
  } catch (const CLI::Error& problem) {
    fail("{}", printable(problem.what()));
  }
  for (const CLI::Option* option : app.get_options()) {
    const std::vector<std::string>& values = option->results();
    if (!values.empty()) flags[option->get_lnames().front()] = values;
  }
  operands = app.remaining();
  for (const std::string& operand : operands) {
    if (operand.size() > 1 && operand[0] == '-')
      fail("unknown flag {}; --help lists the flags", quote(operand.substr(0, 2)));
  }
  operands.insert(operands.end(), rest.begin(), rest.end());
}

const std::vector<std::string>& arguments::all(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = flags.find(name);
  return found == flags.end() ? none : found->second;
}

void arguments::refuse_together(std::string_view first, std::string_view second,
                                std::string_view reason) const {
  if (has(first) && has(second)) fail("--{} cannot be used with --{}: {}", first, second, reason);
}

void arguments::require_for(std::string_view name, bool satisfied, std::string_view needed) const {
  if (has(name) && !satisfied) fail("--{} needs {}", name, needed);
}

std::size_t arguments::choice(std::string_view name, std::initializer_list<std::string_view> choices,
                              std::size_t fallback) const {
  if (!has(name)) return fallback;
  const auto* found = std::find(choices.begin(), choices.end(), text(name));
  if (found == choices.end()) {
    fail("--{}: {} is not a choice; choose from {}", name, quote(text(name)),
         join({choices.begin(), choices.end()}, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace cowrk::cli
