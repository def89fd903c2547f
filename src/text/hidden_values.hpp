#pragma once

#include <string>
#include <string_view>

#include "text/secret_set.hpp"

// The secrets that are known before a run, and that no output may show, not even in a name or a setting.
namespace cowrk {

secret_set& hidden_values();

/// Throws a setup_error if the variable is not set. Its value becomes one of those.
std::string hidden_value_of(const std::string& variable);

inline std::string without_hidden_values(std::string_view text, bool with_digests = false) {
  return hidden_values().mask(text, {.with_digests = with_digests});
}

}  // namespace cowrk
