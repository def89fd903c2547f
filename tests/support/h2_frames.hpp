#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The frames of an HTTP/2 server, written by hand so that they can be wrong.
namespace cowrk::test::h2 {

enum frame_type : std::uint8_t {
  data,
  headers,
  priority,
  rst_stream,
  settings,
  push_promise,
  ping,
  goaway,
  window_update,
  continuation
};
inline constexpr unsigned end_stream = 1;
inline constexpr unsigned end_headers = 4;
inline constexpr unsigned padded = 8;
inline constexpr unsigned with_priority = 32;
inline constexpr std::size_t largest_frame = 16384;

inline std::string big_endian(std::uint64_t value, unsigned size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
  return bytes;
}

inline std::string frame(unsigned type, unsigned flags, std::uint32_t stream, std::string_view payload = {}) {
  return (big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(stream, 4))
      .append(payload);
}

}  // namespace cowrk::test::h2
