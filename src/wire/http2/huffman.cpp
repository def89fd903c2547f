#include "wire/http2/huffman.hpp"

#include <array>
#include <cstdint>

#include "core/big_endian.hpp"
#include "text/strings.hpp"

namespace cowrk::wire::hpack {
namespace {

constexpr unsigned end_mark = 256;
constexpr unsigned longest_code = 30;

/// The code is canonical, so these bit counts decide it.
constexpr std::array<std::uint8_t, end_mark + 1> code_lengths{
    13, 23, 28, 28, 28, 28, 28, 28, 28, 24, 30, 28, 28, 30, 28, 28, 28, 28, 28, 28, 28, 28, 30, 28, 28, 28,
    28, 28, 28, 28, 28, 28, 6,  10, 10, 12, 13, 6,  8,  11, 10, 10, 8,  11, 8,  6,  6,  6,  5,  5,  5,  6,
    6,  6,  6,  6,  6,  6,  7,  8,  15, 6,  12, 10, 13, 6,  7,  7,  7,  7,  7,  7,  7,  7,  7,  7,  7,  7,
    7,  7,  7,  7,  7,  7,  7,  7,  7,  7,  8,  7,  8,  13, 19, 13, 14, 6,  15, 5,  6,  5,  6,  5,  6,  6,
    6,  5,  7,  7,  6,  6,  6,  5,  6,  7,  6,  5,  5,  6,  7,  7,  7,  7,  7,  15, 11, 14, 13, 28, 20, 22,
    20, 20, 22, 22, 22, 23, 22, 23, 23, 23, 23, 23, 24, 23, 24, 24, 22, 23, 24, 23, 23, 23, 23, 21, 22, 23,
    22, 23, 23, 24, 22, 21, 20, 22, 22, 23, 23, 21, 23, 22, 22, 24, 21, 22, 23, 23, 21, 21, 22, 21, 23, 22,
    23, 23, 20, 22, 22, 22, 23, 22, 22, 23, 26, 26, 20, 19, 22, 23, 22, 25, 26, 26, 26, 27, 27, 26, 24, 25,
    19, 21, 26, 27, 27, 26, 27, 24, 21, 21, 26, 26, 28, 27, 27, 27, 20, 24, 20, 21, 22, 21, 21, 23, 22, 22,
    25, 25, 24, 24, 26, 23, 26, 27, 26, 26, 27, 27, 27, 27, 27, 28, 27, 27, 27, 27, 27, 26, 30};

struct code_book {
  std::array<std::uint32_t, end_mark + 1> codes{};
  /// In the order of their codes.
  std::array<std::uint16_t, end_mark + 1> symbols{};
  /// For each length: the first code that is not taken, and how many symbols are no longer than that.
  std::array<std::uint32_t, longest_code + 1> next_code{};
  std::array<std::uint16_t, longest_code + 1> symbols_so_far{};
};

constexpr code_book book = [] {
  code_book made;
  std::uint32_t code = 0;
  std::uint16_t count = 0;
  for (unsigned length = 1; length <= longest_code; ++length, code *= 2) {
    for (unsigned symbol = 0; symbol <= end_mark; ++symbol) {
      if (code_lengths[symbol] != length) continue;
      made.codes[symbol] = code++;
      made.symbols[count++] = static_cast<std::uint16_t>(symbol);
    }
    made.next_code[length] = code;
    made.symbols_so_far[length] = count;
  }
  return made;
}();

/// The symbol whose code is at the top of `bits`.
constexpr unsigned first_symbol(std::uint64_t bits) {
  unsigned length = 5;
  while (bits >> (64 - length) >= book.next_code[length]) ++length;
  return book.symbols[book.symbols_so_far[length] - (book.next_code[length] - (bits >> (64 - length)))];
}

/// The symbols that lie whole in the next `step_bits`: two of the usual ones. No control character fits.
struct step {
  std::uint8_t bits = 0;
  std::uint8_t count = 0;
  std::array<char, 2> text{};
};
constexpr unsigned step_bits = 12;

constexpr auto steps = [] {
  std::array<step, 1U << step_bits> made{};
  for (std::uint64_t index = 0; index < made.size(); ++index) {
    step& each = made[index];
    while (each.count < each.text.size()) {
      const unsigned symbol = first_symbol(index << (64 - step_bits) << each.bits);
      if (each.bits + code_lengths[symbol] > step_bits) break;
      each.bits += code_lengths[symbol];
      each.text[each.count++] = static_cast<char>(symbol);
    }
  }
  return made;
}();

/// At least 57 bits from `position` on, with ones behind the end. `tail` has the last eight bytes.
std::uint64_t bits_at(std::string_view encoded, std::uint64_t tail, std::size_t position) {
  if (position / 8 + 8 <= encoded.size())
    return load_big_endian<std::uint64_t>(&encoded[position / 8]) << position % 8;
  return ~(~tail << (64 - (8 * encoded.size() - position)));
}

template <bool Writes>
decoded_string decode(std::string_view encoded, [[maybe_unused]] char* into) {
  const std::size_t end = 8 * encoded.size();
  const std::uint64_t tail = encoded.size() >= 8
                                 ? load_big_endian<std::uint64_t>(&encoded[encoded.size() - 8])
                                 : from_big_endian(encoded);
  decoded_string found;
  for (std::size_t position = 0; position < end;) {
    std::uint64_t bits = bits_at(encoded, tail, position);
    if (steps[bits >> (64 - step_bits)].count == 0) {
      // Either padding, which is up to seven ones, or a long code.
      if (bits == UINT64_MAX && end - position < 8) break;
      const unsigned symbol = first_symbol(bits);
      position += code_lengths[symbol];
      if (symbol == end_mark || position > end) return found;
      if constexpr (Writes) into[found.size] = static_cast<char>(symbol);
      ++found.size;
      found.has_control = found.has_control || (is_control(static_cast<char>(symbol)) && symbol != '\t');
      continue;
    }
    // A step that meets the padding or a long code takes nothing, so these need no branch.
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const step& next = steps[bits >> (64 - step_bits)];
      if constexpr (Writes) std::memcpy(into + found.size, next.text.data(), next.text.size());
      found.size += next.count;
      position += next.bits;
      bits <<= next.bits;
    }
    if (position > end) return found;
  }
  found.is_valid = true;
  return found;
}

}  // namespace

decoded_string decode_huffman(std::string_view encoded, char* into) { return decode<true>(encoded, into); }

decoded_string check_huffman(std::string_view encoded) { return decode<false>(encoded, nullptr); }

std::size_t huffman_size(std::string_view text) {
  std::size_t bits = 0;
  for (const unsigned char symbol : text) bits += code_lengths[symbol];
  return (bits + 7) / 8;
}

void append_huffman(std::string& out, std::string_view text) {
  std::uint64_t bits = 0;
  unsigned count = 0;
  for (const unsigned char symbol : text) {
    bits = bits << code_lengths[symbol] | book.codes[symbol];
    for (count += code_lengths[symbol]; count >= 8; count -= 8) out += static_cast<char>(bits >> (count - 8));
  }
  if (count > 0) out += static_cast<char>(bits << (8 - count) | 0xffU >> count);
}

}  // namespace cowrk::wire::hpack
