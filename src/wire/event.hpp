#pragma once

#include <cowrk/result.hpp>

#include <string_view>

namespace cowrk::wire {

/// The longest event, WebSocket message or gRPC message, also once it is inflated.
inline constexpr std::size_t max_message_size = std::size_t{64} * 1024 * 1024;
inline constexpr error message_too_large{"message_too_large"};
inline constexpr error not_event_stream{"not_event_stream"};

/// One event or message of a stream. Only server-sent events have a type and an id.
struct event {
  std::string_view data;
  std::string_view type;
  std::string_view id;
};

}  // namespace cowrk::wire
