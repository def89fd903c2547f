#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/grpc/field.hpp"

// How Protocol Buffers lays out a message's fields. The protobuf module uses this too.
namespace cowrk::wire {

enum class wire_type : std::uint8_t {
  varint = 0,
  fixed64 = 1,
  with_length = 2,
  group = 3,
  end_of_group = 4,
  fixed32 = 5
};

constexpr wire_type wire_type_of(grpc_field::type held) {
  using enum grpc_field::type;
  switch (held) {
    case float64:
    case fixed64:
    case sfixed64: return wire_type::fixed64;
    case float32:
    case fixed32:
    case sfixed32: return wire_type::fixed32;
    case string:
    case bytes:
    case message: return wire_type::with_length;
    default: return wire_type::varint;
  }
}

inline void append_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

/// Only in its shortest form.
inline bool take_varint(std::string_view& bytes, std::uint64_t& number) {
  number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return (byte != 0 || shift == 0) && (byte == 1 || shift < 63);
  }
  return false;
}

/// `value` gets its bytes, without the length.
inline bool take_value(std::string_view& bytes, wire_type type, std::string_view& value) {
  std::uint64_t size = type == wire_type::fixed32 ? 4 : 8;
  value = bytes;
  if (type == wire_type::varint) {
    const bool is_whole = take_varint(bytes, size);
    value.remove_suffix(bytes.size());
    return is_whole;
  }
  if ((type == wire_type::with_length && !take_varint(bytes, size)) || size > bytes.size()) return false;
  value = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

}  // namespace cowrk::wire
