#pragma once

#include "cli/load_flags.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {

/// The value of one --sweep, taken apart but not yet checked.
struct sweep_text {
  explicit sweep_text(std::string_view text) : name(trim(take_until(text, '='))) {
    while (name.starts_with('-')) name.remove_prefix(1);
    entry = load_command().find(name);
    if (entry != nullptr && entry->has(flag::holds_commas)) separator = ';';
    values = split(text, separator);
  }

  std::string_view name;
  /// Null if no flag has that name.
  const flag* entry = nullptr;
  char separator = ',';
  std::vector<std::string_view> values;
};

}  // namespace cowrk::cli
