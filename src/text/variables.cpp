#include "text/variables.hpp"

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {

bool is_value_name(std::string_view name) {
  const auto fits = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, fits) && name != "seq" && name != "uuid";
}

const std::string* variables::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return nullptr;
  used_->insert(found->first);
  return &found->second;
}

std::string variables::filled_into(std::string_view text) const {
  std::string filled;
  for (std::size_t close = 0; (close = text.find("}}")) != std::string_view::npos;
       text.remove_prefix(close + 2)) {
    const std::size_t open = text.substr(0, close).rfind("{{");
    std::string_view name =
        open != std::string_view::npos ? trim(text.substr(open + 2, close - open - 2)) : "";
    if (name.starts_with("raw:")) name = trim(name.substr(4));
    const std::string* value = find(name);
    filled += text.substr(0, value != nullptr ? open : close + 2);
    if (value != nullptr) filled += *value;
  }
  return filled.append(text);
}

std::string variables::key() const {
  std::string text;
  for (const auto& [name, value] : values_) text += fmt::format("{}={}:{}", name, value.size(), value);
  return text;
}

void variables::expect_use(const std::string& name, std::string_view place, std::string_view advice) {
  expected_[name] = fmt::format("{}: no placeholder uses the variable {}; {}", place, quote(name), advice);
}

void variables::require_use() const {
  for (const auto& [name, message] : expected_) {
    if (!used_->contains(name)) throw setup_error(message);
  }
}

}  // namespace cowrk
