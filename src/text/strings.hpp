#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z'); }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }

std::string to_lower(std::string_view text);
constexpr bool same_letter(char a, char b) { return to_lower(a) == to_lower(b); }
constexpr bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin(), same_letter);
}
bool equals_any_ignoring_case(std::string_view text, std::initializer_list<std::string_view> choices);
bool contains_ignoring_case(std::string_view text, std::string_view part);

constexpr std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Returns what precedes the first `separator`, or everything, and leaves what follows it in `text`.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), piece.size() + 1));
  return piece;
}

/// The same, but a separator within double quotes is text, and the piece is trimmed.
std::string_view take_until_unquoted(std::string_view& text, char separator);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Whether `text` has no line break and no control character but tabs.
bool is_field_value(std::string_view text);

/// `text` with control characters spelled out, so that it stays on one line and cannot drive a terminal.
std::string printable(std::string_view text);

/// Each line of `text`, made `printable`, behind `marker`.
std::string marked_lines(std::string_view marker, std::string_view text);

/// `printable` text in quotes, shortened if it is long: how a message cites its input.
std::string quote(std::string_view whole);

/// A command line that a shell splits into just these words, and in which it expands nothing.
std::string shell_line(const std::vector<std::string>& words);

/// The length of the valid UTF-8 character that starts `text`, or zero.
std::size_t utf8_length(std::string_view text);

/// How many bytes at the start of `text` are valid UTF-8.
std::size_t valid_utf8_size(std::string_view text);

/// `text` with each byte that is not UTF-8 replaced by U+FFFD.
std::string valid_utf8(std::string_view text);

/// The one of `names` that a mistyped `word` most likely stands for; empty if none is close.
std::string_view nearest_name(std::string_view word, const std::vector<std::string_view>& names);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

/// The number that is the whole of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace cowrk
