#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/h2_frames.hpp"

// HTTP/2 frames as a server writes them.
namespace cowrk::sim::h2 {

using namespace test::h2;

inline constexpr unsigned acknowledges = 1;
inline constexpr std::uint32_t internal_error = 2;
inline constexpr std::uint32_t refused_stream = 7;
inline constexpr std::size_t preface_size = 24;
inline constexpr std::size_t frame_head_size = 9;
/// How much of a head has come once its status has.
inline constexpr std::size_t status_size = frame_head_size + 5;

inline std::uint32_t from_big_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8U | byte;
  return value;
}

inline std::string stream_limit_frame(std::uint32_t limit) {
  return frame(settings, 0, 0, big_endian(3, 2) + big_endian(limit, 4));
}

/// Settings with that limit on streams, and windows that no test fills.
inline std::string greeting(std::uint32_t limit) {
  const std::string wide = big_endian(1U << 30U, 4);
  return frame(settings, 0, 0, big_endian(3, 2) + big_endian(limit, 4) + big_endian(4, 2) + wide) +
         frame(window_update, 0, 0, wide);
}

/// A field block that holds only :status, as a literal with an indexed name.
inline std::string status_frame(std::uint32_t stream, unsigned status, unsigned flags) {
  return frame(headers, end_headers | flags, stream, "\x08\x03" + std::to_string(status));
}

/// The same with one more field, whose name and value are each under 127 bytes.
inline std::string head_frame(std::uint32_t stream, unsigned status, unsigned flags, std::string_view name,
                              std::string_view value) {
  std::string block = "\x08\x03" + std::to_string(status) + '\0';
  for (const std::string_view text : {name, value}) (block += static_cast<char>(text.size())) += text;
  return frame(headers, end_headers | flags, stream, block);
}

inline std::string reset_frame(std::uint32_t stream, std::uint32_t code) {
  return frame(rst_stream, 0, stream, big_endian(code, 4));
}

inline std::string goaway_frame(std::uint32_t last_stream) {
  return frame(goaway, 0, 0, big_endian(last_stream, 4) + big_endian(0, 4));
}

}  // namespace cowrk::sim::h2
