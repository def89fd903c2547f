#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

// The numbers within escapes.
namespace cowrk {

/// Nothing unless all of `digits` is one number.
inline std::optional<std::uint32_t> number_in(std::string_view digits, int base) {
  std::uint32_t value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value, base);
  return problem == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// The number in exactly `count` hex digits behind `lead`, if `text` starts with those.
inline std::optional<std::uint32_t> hex_behind(std::string_view text, std::string_view lead,
                                               std::size_t count) {
  if (!text.starts_with(lead) || text.size() < lead.size() + count) return std::nullopt;
  return number_in(text.substr(lead.size(), count), 16);
}

/// The same for the two digits of a byte, as in "%20".
inline std::optional<char> byte_behind(std::string_view text, std::string_view lead) {
  const std::optional<std::uint32_t> value = hex_behind(text, lead, 2);
  return value ? std::optional(static_cast<char>(*value)) : std::nullopt;
}

}  // namespace cowrk
