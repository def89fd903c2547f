#pragma once

#include <string_view>

namespace cowrk {

/// Whether `text` is a JSON number of any length, true, false or null.
inline bool is_json_literal(std::string_view text) {
  if (!text.empty() && text.front() > '9') return text == "true" || text == "false" || text == "null";
  const auto take = [&](char wanted) {
    const bool found = !text.empty() && text.front() == wanted;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t before = text.size();
    while (!text.empty() && text.front() >= '0' && text.front() <= '9') text.remove_prefix(1);
    return text.size() < before;
  };
  take('-');
  if (!take('0') && !take_digits()) return false;
  if (take('.') && !take_digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!take_digits()) return false;
  }
  return text.empty();
}

}  // namespace cowrk
