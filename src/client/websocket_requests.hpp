#pragma once

#include "client/message_judge.hpp"
#include "client/websocket_connection.hpp"

// Where a WebSocket meets the tracker.
namespace cowrk::client {

/// After the upgrade that the tracker's one request asked for: ends that request if it has gone wrong, and
/// returns why.
error judge_opening(request_tracker& tracker, const websocket_connection& socket, error refusal);

/// Queues the payloads of the requests from `first` up to `last`.
void queue_messages(websocket_connection& socket, const request_tracker& tracker, std::size_t first,
                    std::size_t last);

}  // namespace cowrk::client
