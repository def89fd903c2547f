#include "cli/toml_keys.hpp"

#include <sstream>

#include "cli/load_flags.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {

void toml_places::require_known(const toml::key& key, const std::vector<std::string_view>& known,
                                std::string_view table) const {
  if (std::ranges::count(known, target_key_of(key)) > 0) return;
  fail("{}:{}: {}", path, line_of(key),
       load_command().find(key.str()) != nullptr
           ? fmt::format("{} is for the whole test; move it above the first {}", key.str(), table)
           : unknown_key(key.str(), known));
}

std::string text_of(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
  if (const auto* real = value.as_floating_point()) {
    std::string digits = fmt::format("{:.9f}", real->get());
    while (digits.ends_with('0') && !digits.ends_with(".0")) digits.pop_back();
    return digits;
  }
  std::ostringstream time;
  if (const auto* moment = value.as_date_time()) time << *moment;
  if (const auto* of_day = value.as_time()) time << *of_day;
  if (time.view().empty()) fail("it takes text in quotes, or a number");
  return time.str();
}

std::vector<std::string> texts_of(const toml::node& value, bool repeats) {
  std::vector<std::string> texts;
  if (value.is_table() && repeats) fail("it takes an array of text, like [\"Name: value\"]");
  if (!value.is_array()) return {text_of(value)};
  if (!repeats) fail("it takes one value, and no array");
  for (const toml::node& item : *value.as_array()) texts.push_back(text_of(item));
  return texts;
}

std::string unknown_key(std::string_view key, const std::vector<std::string_view>& known) {
  const std::string_view nearest = nearest_name(key, known);
  return fmt::format("unknown key {}{}", quote(key),
                     nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest));
}

bool switch_of(const toml::node& value) {
  const auto* on = value.as_boolean();
  if (on == nullptr) fail("it takes true or false, without quotes");
  return on->get();
}

std::string_view target_key_of(const toml::key& key) { return key == "path" ? "url" : key.str(); }

void set_target_key(targets::target& entry, std::string_view name, const toml::node& value) {
  for (const std::string& text : texts_of(value, targets::is_repeatable_key(name))) {
    const bool names_file = name == "body" && text.starts_with('@');
    entry.set(names_file ? "body-file" : name, std::string_view(text).substr(names_file ? 1 : 0));
  }
}

}  // namespace cowrk::cli
