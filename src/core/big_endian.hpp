#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cowrk {

/// The number in up to eight bytes.
constexpr std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

inline void append_big_endian(std::string& out, std::uint64_t value, unsigned size) {
  while (size-- > 0) out += static_cast<char>(value >> (8 * size));
}

}  // namespace cowrk
