#include "wire/http2/frames.hpp"

#include <array>

#include "core/errors.hpp"

namespace cowrk::wire::h2 {

void append_frame(std::string& out, frame_type type, std::uint8_t flags, std::uint32_t stream,
                  std::string_view payload) {
  std::array<char, frame_head_size> head{};
  store_frame_head(head.data(), {static_cast<std::uint32_t>(payload.size()), type, flags, stream});
  out.append(head.data(), head.size()).append(payload);
}

void append_frame(std::string& out, frame_type type, std::uint32_t stream, std::uint32_t number) {
  std::array<char, 4> payload{};
  store_big_endian(payload.data(), number);
  append_frame(out, type, 0, stream, {payload.data(), payload.size()});
}

error cause_of(std::string_view event, code reason) {
  static constexpr std::array names{"no_error",
                                    "protocol_error",
                                    "internal_error",
                                    "flow_control_error",
                                    "settings_timeout",
                                    "stream_closed",
                                    "frame_size_error",
                                    "refused_stream",
                                    "cancel",
                                    "compression_error",
                                    "connect_error",
                                    "enhance_your_calm",
                                    "inadequate_security",
                                    "http_1_1_required"};
  const auto index = static_cast<std::size_t>(reason);
  return named_error(fmt::format("h2 {} {}", event, index < names.size() ? names[index] : "unknown"));
}

}  // namespace cowrk::wire::h2
