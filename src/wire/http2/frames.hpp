#pragma once

#include <cowrk/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/big_endian.hpp"

// The frames of HTTP/2 (RFC 9113).
namespace cowrk::wire::h2 {

enum class frame_type : std::uint8_t {
  data,
  headers,
  priority,
  rst_stream,
  settings,
  push_promise,
  ping,
  goaway,
  window_update,
  continuation,
};

constexpr bool is_of_response(frame_type type) {
  return type == frame_type::data || type == frame_type::headers || type == frame_type::continuation;
}

namespace flag {
inline constexpr std::uint8_t end_stream = 0x01;
inline constexpr std::uint8_t ack = 0x01;
inline constexpr std::uint8_t end_headers = 0x04;
inline constexpr std::uint8_t padded = 0x08;
inline constexpr std::uint8_t priority = 0x20;
}  // namespace flag

/// Those that cowrk sends or tells apart. A server may send any number.
enum class code : std::uint32_t {  // NOLINT(performance-enum-size)
  no_error = 0,
  protocol_error = 1,
  flow_control_error = 3,
  stream_closed = 5,
  frame_size_error = 6,
  refused_stream = 7,
  cancel = 8,
  compression_error = 9,
  enhance_your_calm = 11,
};

/// Those that cowrk sends or heeds.
enum class setting : std::uint16_t {  // NOLINT(performance-enum-size)
  header_table_size = 1,
  enable_push = 2,
  max_concurrent_streams = 3,
  initial_window_size = 4,
  max_frame_size = 5,
};

inline constexpr std::size_t frame_head_size = 9;
/// Of a payload. cowrk neither allows nor sends larger ones.
inline constexpr std::size_t largest_frame = 16384;
inline constexpr std::int64_t first_window = 65535;
inline constexpr std::int64_t largest_window = INT32_MAX;

struct frame_head {
  std::uint32_t size = 0;
  frame_type type = frame_type::data;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;

  [[nodiscard]] bool has(std::uint8_t wanted) const noexcept { return (flags & wanted) != 0; }
};

/// A stream's number or a window's increment, without the reserved bit.
inline std::uint32_t load_31_bits(std::string_view bytes) {
  return load_big_endian<std::uint32_t>(&bytes.front()) & 0x7fffffffU;
}

inline frame_head load_frame_head(std::string_view bytes) {
  return {load_big_endian<std::uint32_t>(&bytes.front()) >> 8U, static_cast<frame_type>(bytes[3]),
          static_cast<std::uint8_t>(bytes[4]), load_31_bits({&bytes[5], 4})};
}

inline void store_frame_head(char* into, frame_head head) {
  store_big_endian(into, head.size << 8U | static_cast<std::uint32_t>(head.type));
  into[4] = static_cast<char>(head.flags);
  store_big_endian(into + 5, head.stream);
}

void append_frame(std::string& out, frame_type type, std::uint8_t flags, std::uint32_t stream,
                  std::string_view payload);
/// For RST_STREAM and WINDOW_UPDATE, whose payload is one number.
void append_frame(std::string& out, frame_type type, std::uint32_t stream, std::uint32_t number);

/// Such as `h2_goaway_enhance_your_calm`.
error cause_of(std::string_view event, code reason);

}  // namespace cowrk::wire::h2
