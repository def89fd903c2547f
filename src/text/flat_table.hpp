#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cowrk {

struct flat_value {
  enum class type : std::uint8_t { string, number, array_item };

  std::string_view key;
  /// Without its quotes.
  std::string_view text;
  type is = type::string;
};

/// Reads what follows a table's header in TOML, if it has only the simplest forms: bare keys, strings of
/// ASCII without escapes, arrays of those, and plain numbers. Anything else, right or wrong, gives false, and
/// is for a full parser. That is many times slower, too slow for the million tables of a log.
bool read_flat_table(std::string_view text, std::vector<flat_value>& into);

}  // namespace cowrk
