#pragma once

#include <bit>
#include <cstring>

#include "wire/websocket/frames.hpp"

// The bytes of a WebSocket frame. It is all inline, since a call costs as much as a short frame.
namespace cowrk::wire::frame_layout {

inline constexpr unsigned final_bit = 0x80;
inline constexpr unsigned compressed_bit = 0x40;
inline constexpr unsigned masked_bit = 0x80;
inline constexpr std::size_t longest_short_length = 125;

/// The two may be the same. The blocks become vector instructions.
[[gnu::always_inline]] inline void copy_masked(std::string_view text, char* to, std::uint32_t mask) {
  const char* const from = text.data();
  const std::size_t size = text.size();
  using block = std::uint32_t __attribute__((vector_size(16)));
  std::size_t done = 0;
  for (; done + sizeof(block) <= size; done += sizeof(block)) {
    block bytes;
    std::memcpy(&bytes, from + done, sizeof bytes);
    bytes ^= mask;
    std::memcpy(to + done, &bytes, sizeof bytes);
  }
  for (; done + sizeof mask <= size; done += sizeof mask) {
    std::uint32_t word = 0;
    std::memcpy(&word, from + done, sizeof word);
    word ^= mask;
    std::memcpy(to + done, &word, sizeof word);
  }
  const auto key = std::bit_cast<std::array<char, 4>>(mask);
  for (; done < size; ++done) to[done] = static_cast<char>(from[done] ^ key[done % 4]);
}

/// Of the length that follows a header's first two bytes.
constexpr std::size_t size_of_length(std::size_t payload_size) {
  if (payload_size <= longest_short_length) return 0;
  return payload_size > UINT16_MAX ? 8 : 2;
}

constexpr std::size_t size_of_frame(std::size_t payload_size, bool is_masked) {
  return 2 + size_of_length(payload_size) + (is_masked ? sizeof(std::uint32_t) : 0) + payload_size;
}

/// Writes one whole frame, and returns its end.
[[gnu::always_inline]] inline char* write_frame(char* next, opcode kind, std::string_view payload,
                                                std::optional<std::uint32_t> mask, bool is_compressed) {
  const std::size_t size = payload.size();
  const std::size_t length_size = size_of_length(size);
  *next++ = static_cast<char>(final_bit | (is_compressed ? compressed_bit : 0) | static_cast<unsigned>(kind));
  *next++ = static_cast<char>((mask ? masked_bit : 0) | (length_size == 0 ? size : 126 + length_size / 8));
  for (std::size_t left = length_size; left > 0; --left)
    *next++ = static_cast<char>(std::uint64_t{size} >> 8 * (left - 1));
  if (!mask) return next + payload.copy(next, size);
  std::memcpy(next, &*mask, sizeof *mask);
  copy_masked(payload, next + sizeof *mask, *mask);
  return next + sizeof *mask + size;
}

}  // namespace cowrk::wire::frame_layout
