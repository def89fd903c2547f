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

inline std::string frame(unsigned type, unsigned flags, unsigned stream, std::string_view payload) {
  const auto byte = [](std::size_t value) { return static_cast<char>(value & 255U); };
  const std::size_t size = payload.size();
  std::string text{byte(size >> 16U),  byte(size >> 8U), byte(size), byte(type), byte(flags), 0, 0,
                   byte(stream >> 8U), byte(stream)};
  return text.append(payload);
}

}  // namespace cowrk::test::h2
