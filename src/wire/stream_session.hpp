#pragma once

#include "wire/header_list.hpp"
#include "wire/stream_table.hpp"

namespace cowrk::wire {

/// Called from inside the session, so these must not throw or call back into it.
class stream_listener {
 public:
  virtual void on_first_byte(request_stream& stream) = 0;
  /// It may lack fields, since being watched must not make a head too large.
  virtual void on_watched_head(request_stream& /*stream*/, std::string_view /*head*/) {}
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
  /// Resets the stream and forgets it, without telling the listener.
  virtual void cancel(request_stream& stream) = 0;
  /// How many more streams the server allows now.
  [[nodiscard]] virtual std::size_t room() const noexcept = 0;

  /// Closes the streams that are left when the connection has ended. If it `ended_first`, before their
  /// requests arrived, the idempotent ones count as refused.
  void fail_all(error cause, bool ended_first = false);

  /// Whether its request has been put into the output.
  [[nodiscard]] virtual bool has_sent(const request_stream& stream) const noexcept = 0;
  /// While a head is being read: whether the input that has come also holds the end of its response. It may
  /// be false in doubt.
  [[nodiscard]] virtual bool ends_in_this_input(const request_stream& /*stream*/) const noexcept {
    return false;
  }
  /// Grows as heads and bodies move in either direction, but not with pings or settings.
  [[nodiscard]] std::uint64_t progress() const noexcept { return progress_; }
  [[nodiscard]] bool accepts_streams() const noexcept { return accepts_streams_; }
  [[nodiscard]] std::size_t open_streams() const noexcept { return by_id_.size(); }

  /// The open stream that was submitted next, or null.
  [[nodiscard]] const request_stream* stream_after(const request_stream& stream) const noexcept {
    return stream.next() != &streams_ ? static_cast<const request_stream*>(stream.next()) : nullptr;
  }
  template <class Use>
  void for_each_stream(Use use) const {
    for (list_link* link = streams_.next(); link != &streams_; link = link->next())
      use(*static_cast<const request_stream*>(link));
  }

 protected:
  /// `version` starts each head that a sink is shown.
  stream_session(stream_listener& listener, std::string_view version, bool secure)
      : listener_(listener), version_(version), secure_(secure) {}

  /// Readies the stream. It has a body unless `unsent_piece` is empty.
  static void begin_stream(request_stream& stream, const request_batch& batch, const request& what);
  /// They last until the next call.
  std::span<const field_view> fields_of(const request_batch& batch, const request& what) {
    return last_request_.of(batch, what, secure_);
  }
  void add_stream(request_stream& stream, std::int64_t id);
  [[nodiscard]] request_stream* find_stream(std::int64_t id) const { return by_id_.find(id); }
  void forget(request_stream& stream);
  void close(request_stream& stream);

  /// Appends up to `room` more bytes of the request's body. It has ended once `unsent_piece` is empty.
  std::size_t give_body(request_stream& stream, std::string& out, std::size_t room);

  // Each of these may set the stream's `problem`, and it must then be reset. `head` collects the head's text.
  void take_status(request_stream& stream, std::string& head, unsigned status);
  void take_field(request_stream& stream, std::string& head, std::string_view name, std::string_view value);
  void take_end_of_fields(request_stream& stream, const std::string& head);
  void take_data(request_stream& stream, std::string_view bytes);
  void take_end(request_stream& stream);
  void note_progress() noexcept { ++progress_; }

  list_link streams_;
  bool accepts_streams_ = true;
  /// From a GOAWAY that reports an error, sent or received.
  error connection_problem_;

 private:
  stream_listener& listener_;
  std::string_view version_;
  bool secure_;
  header_list last_request_;
  stream_table by_id_;
  std::uint64_t progress_ = 0;
};

}  // namespace cowrk::wire
