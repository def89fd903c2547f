#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <string>
#include <string_view>

#include "core/list_link.hpp"
#include "wire/grpc_reply.hpp"
#include "wire/request_batch.hpp"
#include "wire/response_sink.hpp"

struct nghttp2_session;

namespace cowrk::wire {

/// One request on an HTTP/2 connection. Its owner keeps it in place until it is closed or cancelled.
struct h2_stream : list_link {
  /// If null, the response is only counted. Its `on_end` is the owner's to call.
  response_sink* sink = nullptr;
  unsigned status = 0;
  /// The whole response has come.
  bool answered = false;
  /// The server did not act on the request, so it may be sent again.
  bool refused = false;
  /// Why it closed unanswered.
  error problem;
  /// Its owner resets it before each request.
  grpc_reply grpc;

  // The session's own.
  std::int32_t id = 0;
  bool idempotent = true;
  bool has_head = false;
  bool shows_head = false;
  bool delivers_body = false;
  std::string_view unsent_piece;
  spliced_text::reader unsent_body;
  /// For a body that a script wrote in chunks.
  std::unique_ptr<std::string> decoded_body;
};

/// Called from inside the session, so these must not throw or call back into it.
class h2_listener {
 public:
  virtual void on_first_byte(h2_stream& stream) = 0;
  virtual void on_answered(h2_stream& stream) = 0;
  virtual void on_closed(h2_stream& stream) = 0;

 protected:
  ~h2_listener() = default;
};

/// The client side of an HTTP/2 connection. It turns bytes into events and requests into bytes.
class h2_session {
 public:
  h2_session(h2_listener& listener, bool secure);
  h2_session(const h2_session&) = delete;
  h2_session& operator=(const h2_session&) = delete;
  ~h2_session();

  /// `batch` must stay as it is while the stream is open.
  void submit(h2_stream& stream, const request_batch& batch, const request& what);
  /// Forgets the stream, without telling the listener. With `resets`, the server is told.
  void cancel(h2_stream& stream, bool resets = true);
  /// Whether its request has been put into the output.
  [[nodiscard]] bool has_sent(const h2_stream& stream) const noexcept { return stream.id <= last_sent_id_; }
  /// Grows as heads and bodies move in either direction, but not with pings or settings.
  [[nodiscard]] std::uint64_t progress() const noexcept { return progress_; }
  /// Tells the server that no more requests will come.
  void say_goodbye();

  /// An error ends the connection.
  error receive(std::string_view input);
  /// Appends the frames that are ready, up to a bounded amount. An error ends the connection.
  error produce(std::string& output);
  [[nodiscard]] bool has_output() const;
  /// Closes the streams that are left when the connection has ended. If it `ended_first`, before their
  /// requests arrived, the idempotent ones count as refused.
  void fail_all(error cause, bool ended_first = false);

  /// Whether the server's settings have come.
  [[nodiscard]] bool established() const noexcept { return established_; }
  [[nodiscard]] bool accepts_streams() const noexcept { return accepts_streams_; }
  [[nodiscard]] std::size_t stream_limit() const noexcept { return stream_limit_; }
  [[nodiscard]] std::size_t open_streams() const noexcept { return by_id_.size(); }

 private:
  struct callbacks;
  struct translation;

  void close(h2_stream& stream);

  h2_listener& listener_;
  std::unique_ptr<translation> last_request_;
  nghttp2_session* session_ = nullptr;
  /// The head that is arriving for a sink. Field blocks never interleave, so the streams share it.
  std::string head_;
  list_link streams_;
  /// nghttp2 can keep these too, but would search its whole queue to forget a request that has not left.
  boost::unordered_flat_map<std::int32_t, h2_stream*> by_id_;
  std::size_t stream_limit_ = 0;
  std::uint64_t progress_ = 0;
  /// The highest stream whose request has been put into the output.
  std::int32_t last_sent_id_ = 0;
  bool secure_;
  bool established_ = false;
  bool accepts_streams_ = true;
  /// From a GOAWAY that reports an error, sent or received.
  error connection_problem_;
};

}  // namespace cowrk::wire
