#include "client/websocket_requests.hpp"

namespace cowrk::client {

error judge_opening(request_tracker& tracker, const websocket_connection& socket, error refusal) {
  const time_point now = tracker.thread().loop.now();
  if (socket.status() == 0) {
    tracker.fail(0, refusal == errors::timeout ? error_kind::timeout : error_kind::read, refusal, now);
    return refusal;
  }
  tracker.note_head(0, socket.status(), socket.head());
  const wire::miss found = refusal ? wire::miss{refusal} : tracker.expected(0).judge_head(0, socket.head());
  if (!found.cause) return {};
  tracker.sample(0, found.cause, {socket.status(), socket.head(), {}, found.reason});
  tracker.respond(0, socket.status(), now, now, 1, found.cause);
  return found.cause;
}

void queue_messages(websocket_connection& socket, const request_tracker& tracker, std::size_t first,
                    std::size_t last) {
  const wire::opcode kind = tracker.thread().options.sends_text ? wire::opcode::text : wire::opcode::binary;
  socket.queue(kind, tracker.batch(), first, last);
}

}  // namespace cowrk::client
