#pragma once

#include "client/request_tracker.hpp"

namespace cowrk::client {

inline constexpr std::string_view websocket_heading = "WebSocket message\r\n";

/// What makes that reply to the request wrong, if anything. It keeps a sample, with `heading` for its head.
error judge_message(request_tracker& tracker, std::size_t index, std::string_view message,
                    std::string_view heading);

}  // namespace cowrk::client
