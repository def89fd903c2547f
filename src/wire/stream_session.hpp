#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>

#include "core/list_link.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/header_list.hpp"
#include "wire/response_sink.hpp"

namespace cowrk::wire {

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
  /// Why it closed unanswered.
  error problem;
  /// Its owner resets it before each request.
  grpc_reply grpc;

  // The session's own.
  std::int64_t id = 0;
  bool idempotent = true;
  bool is_head = false;
  bool has_head = false;
  bool shows_head = false;
  bool delivers_body = false;
  std::uint64_t body_size = 0;
  /// A Content-Length with white space around it, which the libraries leave unchecked.
  std::optional<std::uint64_t> padded_length;
  std::string_view unsent_piece;
  spliced_text::reader unsent_body;
  /// For a body that a script wrote in chunks.
  std::unique_ptr<std::string> decoded_body;
};

/// Called from inside the session, so these must not throw or call back into it.
class stream_listener {
 public:
  virtual void on_first_byte(request_stream& stream) = 0;
  virtual void on_answered(request_stream& stream) = 0;
  virtual void on_closed(request_stream& stream) = 0;

 protected:
  ~stream_listener() = default;
};

/// What HTTP/2 and HTTP/3 have in common: requests become streams, and what comes on those becomes responses.
class stream_session {
 public:
  stream_session(const stream_session&) = delete;
  stream_session& operator=(const stream_session&) = delete;
  virtual ~stream_session() = default;

  /// `batch` must stay as it is while the stream is open.
  virtual void submit(request_stream& stream, const request_batch& batch, const request& what) = 0;
  /// Forgets the stream, without telling the listener. With `resets`, the server is told.
  virtual void cancel(request_stream& stream, bool resets) = 0;
  /// How many more streams the server allows now.
  [[nodiscard]] virtual std::size_t room() const noexcept = 0;

  /// Closes the streams that are left when the connection has ended. If it `ended_first`, before their
  /// requests arrived, the idempotent ones count as refused.
  void fail_all(error cause, bool ended_first = false);

  /// Whether its request has been put into the output.
  [[nodiscard]] virtual bool has_sent(const request_stream& stream) const noexcept = 0;
  /// Grows as heads and bodies move in either direction, but not with pings or settings.
  [[nodiscard]] std::uint64_t progress() const noexcept { return progress_; }
  [[nodiscard]] bool accepts_streams() const noexcept { return accepts_streams_; }
  [[nodiscard]] std::size_t open_streams() const noexcept { return by_id_.size(); }

  template <class Use>
  void for_each_stream(Use use) const {
    for (list_link* link = streams_.next(); link != &streams_; link = link->next())
      use(*static_cast<const request_stream*>(link));
  }

 protected:
  /// `version` starts each head that a sink is shown.
  stream_session(stream_listener& listener, std::string_view version, bool secure)
      : listener_(listener), version_(version), secure_(secure) {}

  /// Readies the stream, and gives its fields. It has a body unless `unsent_piece` is empty.
  std::span<const field_view> begin_stream(request_stream& stream, const request_batch& batch,
                                           const request& what);
  void add_stream(request_stream& stream, std::int64_t id);
  [[nodiscard]] request_stream* find_stream(std::int64_t id) const {
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? found->second : nullptr;
  }
  void forget(request_stream& stream);
  void close(request_stream& stream);

  /// Copies the next part of the request's body. It has ended once `unsent_piece` is empty.
  std::size_t give_body(request_stream& stream, std::span<char> room);

  // Each of these may set the stream's `problem`, and it must then be reset. `head` collects the head's text.
  void take_field(request_stream& stream, std::string& head, std::string_view name, std::string_view value);
  void take_end_of_fields(request_stream& stream, const std::string& head);
  void take_data(request_stream& stream, std::string_view bytes);
  void take_end(request_stream& stream);

  list_link streams_;
  bool accepts_streams_ = true;
  /// From a GOAWAY that reports an error, sent or received.
  error connection_problem_;

 private:
  stream_listener& listener_;
  std::string_view version_;
  bool secure_;
  header_list last_request_;
  /// nghttp2 can keep these too, but would search its whole queue to forget a request that has not left.
  boost::unordered_flat_map<std::int64_t, request_stream*> by_id_;
  std::uint64_t progress_ = 0;
};

}  // namespace cowrk::wire
