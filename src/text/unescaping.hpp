#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// Text that remembers where in an original each of its bytes came from.
struct traced_text {
  std::string text;
  /// One offset for each byte, and one for the end.
  std::vector<std::size_t> origins;

  static traced_text of(std::string_view original);
};

/// Undoes one layer of whatever escapes it has: backslashes, percent signs, HTML's entities, and "+" for a
/// space.
traced_text unescaped(const traced_text& from);

constexpr bool starts_escape(char c) { return c == '\\' || c == '%' || c == '&' || c == '+'; }

/// Whether `unescaped` could change it. The "&" of a query cannot, without the ";" of an entity.
inline bool may_have_escapes(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](char c) { return c == ';' || (c != '&' && starts_escape(c)); });
}

}  // namespace cowrk
