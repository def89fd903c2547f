#pragma once

#include <memory>

#include "core/list_link.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/request_batch.hpp"
#include "wire/response_sink.hpp"

namespace cowrk::wire {

struct request_stream;

/// What only HTTP/2 keeps for a stream. It is linked while it has a body that it may send.
struct h2_stream : list_link {
  static constexpr std::uint64_t no_length = UINT64_MAX;

  request_stream* stream = nullptr;
  const request_batch* batch = nullptr;
  const request* what = nullptr;
  std::int64_t send_window = 0;
  /// How long the response's body must be.
  std::uint64_t length = no_length;
  /// The bytes that have come since the server's window was last refilled.
  std::uint32_t used_window = 0;
  /// Whether a field block has begun to come.
  bool has_fields = false;
};

/// One request on an HTTP/2 or HTTP/3 connection. Its owner keeps it in place until it is closed or
/// cancelled.
struct request_stream : list_link {
  /// If null, the response is only counted. Its `on_end` is the owner's to call.
  response_sink* sink = nullptr;
  unsigned status = 0;
  /// The whole response has come.
  bool answered = false;
  /// The server did not act on the request, so it may be sent again.
  bool refused = false;
  /// The listener is to see the head, if the sink does not. It may set this at the first byte.
  bool is_watched = false;
  /// Why it closed unanswered.
  error problem;
  /// Its owner resets it before each request.
  grpc_reply grpc;

  // The session's own.
  std::int64_t id = 0;
  request_stream* next_in_slot = nullptr;
  bool idempotent = true;
  bool is_head = false;
  bool has_head = false;
  /// To the sink, or else to the listener.
  bool shows_head = false;
  bool sink_wants_head = false;
  bool delivers_body = false;
  std::uint64_t body_size = 0;
  /// A Content-Length with white space around it, which the framing leaves unchecked.
  std::optional<std::uint64_t> padded_length;
  std::string_view unsent_piece;
  spliced_text::reader unsent_body;
  /// For a body that a script wrote in chunks.
  std::unique_ptr<std::string> decoded_body;
  h2_stream h2;
};

}  // namespace cowrk::wire
