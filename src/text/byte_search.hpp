#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

// Searches that are fast enough for each line of a long log. The standard ones take a call for each byte.
namespace cowrk {

/// Whether a byte of `text` matches. It tests whole blocks, which compilers turn into vector instructions.
template <class Matches>
bool has_any(std::string_view text, Matches matches) {
  constexpr std::size_t block = 16;
  if (text.size() < block) return std::any_of(text.begin(), text.end(), matches);
  std::array<unsigned char, block> found{};
  for (std::size_t start = 0; start < text.size(); start += block) {
    const char* const bytes = text.data() + std::min(start, text.size() - block);
    for (std::size_t i = 0; i < block; ++i) found[i] |= static_cast<unsigned char>(matches(bytes[i]));
  }
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(found);
  return (halves[0] | halves[1]) != 0;
}

/// The first place from `from` on that holds `first`, and `gap` bytes later `second`; or the text's size.
inline std::size_t find_pair(std::string_view text, char first, char second, std::size_t gap,
                             std::size_t from = 0) {
  using block = char __attribute__((vector_size(16)));
  const auto block_at = [&](std::size_t at) {
    block bytes;
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    return bytes;
  };
  for (; std::endian::native == std::endian::little && from + gap + sizeof(block) <= text.size();
       from += sizeof(block)) {
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>((block_at(from) == first) &
                                                                         (block_at(from + gap) == second));
    if ((low | high) != 0)
      return from +
             static_cast<std::size_t>(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }
  for (; from + gap < text.size(); ++from) {
    if (text[from] == first && text[from + gap] == second) return from;
  }
  return text.size();
}

class byte_set {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a literal stands for its set
  consteval byte_set(const char* bytes) {
    for (const unsigned char byte : std::string_view(bytes))
      bits_[byte / 64] |= std::uint64_t{1} << byte % 64U;
  }

  [[nodiscard]] constexpr bool has(unsigned char byte) const {
    return (bits_[byte / 64] >> byte % 64U & 1U) != 0;
  }

 private:
  std::array<std::uint64_t, 4> bits_{};
};

/// As `text.find_first_of`, but it gives the text's size if there is none.
constexpr std::size_t first_of(std::string_view text, const byte_set& wanted, std::size_t from = 0) {
  while (from < text.size() && !wanted.has(text[from])) ++from;
  return std::min(from, text.size());
}

/// As `text.find_last_of`.
constexpr std::size_t last_of(std::string_view text, const byte_set& wanted) {
  std::size_t end = text.size();
  while (end > 0 && !wanted.has(text[end - 1])) --end;
  return end - 1;
}

}  // namespace cowrk
