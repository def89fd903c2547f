#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cowrk::flows {

/// A regular expression. It takes linear time, since the text comes from the server. Any thread may use it.
class pattern {
 public:
  virtual ~pattern() = default;

  /// Of the first match: its first group, or all of it if the expression has none.
  [[nodiscard]] virtual std::optional<std::string_view> find(std::string_view text) const = 0;
};

/// What the module `regex` exports. The caller owns the pattern. It is null if there is a `problem`.
using compile_pattern_function = pattern*(std::string_view expression, std::string& problem);

}  // namespace cowrk::flows
