#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace cowrk {

/// The number in up to eight bytes.
constexpr std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

template <class Number>
Number load_big_endian(const char* bytes) {
  static_assert(sizeof(Number) == 4 || sizeof(Number) == 8);
  Number value = 0;
  std::memcpy(&value, bytes, sizeof value);
  if constexpr (sizeof value == 4)
    return be32toh(value);
  else
    return be64toh(value);
}

inline void store_big_endian(char* into, std::uint32_t value) {
  value = htobe32(value);
  std::memcpy(into, &value, sizeof value);
}

inline void append_big_endian(std::string& out, std::uint64_t value, unsigned size) {
  while (size-- > 0) out += static_cast<char>(value >> (8 * size));
}

}  // namespace cowrk
