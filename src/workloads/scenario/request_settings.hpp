#pragma once

#include <string_view>

// The names under which a public request keeps its settings, among its headers.
namespace cowrk::scenarios::setting {

/// In nanoseconds.
inline constexpr std::string_view timeout = ":timeout";
inline constexpr std::string_view statuses = ":expect";
/// A redirect has taken its body away, so no header may describe one.
inline constexpr std::string_view lost_body = ":lost-body";

}  // namespace cowrk::scenarios::setting
