#include "wire/model/text_size.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace cowrk::wire {
namespace {

enum class byte_kind : std::uint8_t { space, letter, wide, digit, sign };

byte_kind kind_of(char byte) {
  if (static_cast<unsigned char>(byte) <= ' ') return byte_kind::space;
  if (static_cast<unsigned char>(byte) >= 0x80) return byte_kind::wide;
  if (is_digit(byte)) return byte_kind::digit;
  return is_alphanumeric(byte) ? byte_kind::letter : byte_kind::sign;
}

/// How many bytes of that kind one token seldom has more than.
std::size_t longest_token(byte_kind kind) {
  if (kind == byte_kind::digit) return 3;
  return kind == byte_kind::wide ? 14 : 32;
}

}  // namespace

text_size size_of_output(std::string_view text) {
  if (text.empty()) return {};
  constexpr std::size_t letters_a_token = 3;
  // A token has a byte at least. Those of a word beside a space have several.
  text_size size{.room = text.size()};
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    const byte_kind kind = kind_of(text[start]);
    while (end < text.size() && kind_of(text[end]) == kind) ++end;
    const std::size_t length = end - start;
    // A word takes in the space or the one sign before it.
    const bool leads_word = kind == byte_kind::sign && length == 1 && end < text.size() &&
                            kind_of(text[end]) == byte_kind::letter && (start == 0 || text[start - 1] != ' ');
    if (kind == byte_kind::space || leads_word) continue;
    size.pieces += 1 + (length - 1) / longest_token(kind);
    if (kind == byte_kind::wide) size.wide_bytes += length;
    const bool is_spaced = (start > 0 && text[start - 1] == ' ') || (end < text.size() && text[end] == ' ');
    if (kind == byte_kind::letter && is_spaced) size.room -= length - length / letters_a_token;
  }
  size.pieces = std::max<std::uint64_t>(size.pieces, 1);
  size.room = std::max(size.room, size.pieces);
  return size;
}

}  // namespace cowrk::wire
