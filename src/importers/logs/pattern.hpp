#pragma once

#include <vector>

#include "importers/logs/entry.hpp"

namespace cowrk::importers::logs {

/// How a log writes the signs that would end a value.
enum class escapes : std::uint8_t {
  none,
  /// As \" or \x22.
  backslash,
  /// As #22.
  number_sign,
};

/// Where `text` has `end`, other than right behind a backslash that escapes it.
std::size_t find_unescaped(std::string_view text, std::string_view end, escapes style);
void set_unescaped(entry& into, column where, std::string_view value, escapes style);

/// The layout of a line, in the notation of nginx's log_format.
class pattern {
 public:
  /// Throws a setup_error unless it has a time and a request, and its values can be told apart.
  pattern(std::string_view layout, escapes style);

  /// Whether the whole line has this layout.
  bool read(std::string_view line, entry& into) const;

 private:
  struct part {
    column value;
    /// The text up to the next value. It is empty only at the end of the line.
    std::string end;
    bool is_quoted = false;
  };

  [[nodiscard]] std::size_t size_of(const part& next, std::string_view rest) const;

  std::string start_;
  std::vector<part> parts_;
  escapes style_;
};

}  // namespace cowrk::importers::logs
