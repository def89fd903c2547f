#pragma once

#include "wire/stream_session.hpp"

struct nghttp2_session;

namespace cowrk::wire {

/// The client side of an HTTP/2 connection. It turns bytes into events and requests into bytes.
class h2_session final : public stream_session {
 public:
  h2_session(stream_listener& listener, bool secure);
  h2_session(const h2_session&) = delete;
  h2_session& operator=(const h2_session&) = delete;
  ~h2_session() override;

  void submit(request_stream& stream, const request_batch& batch, const request& what) override;
  void cancel(request_stream& stream, bool resets) override;
  [[nodiscard]] std::size_t room() const noexcept override {
    return stream_limit_ - std::min(stream_limit_, open_streams());
  }
  [[nodiscard]] bool has_sent(const request_stream& stream) const noexcept override {
    return stream.id <= last_sent_id_;
  }
  /// Tells the server that no more requests will come.
  void say_goodbye();

  /// An error ends the connection.
  error receive(std::string_view input);
  /// Appends the frames that are ready, up to a bounded amount. An error ends the connection.
  error produce(std::string& output);
  [[nodiscard]] bool has_output() const;

  /// Whether the server's settings have come.
  [[nodiscard]] bool established() const noexcept { return established_; }
  [[nodiscard]] std::size_t stream_limit() const noexcept { return stream_limit_; }

 private:
  struct callbacks;

  nghttp2_session* session_ = nullptr;
  /// The head that is arriving for a sink. Field blocks never interleave, so the streams share it.
  std::string head_;
  std::size_t stream_limit_ = 0;
  /// The highest stream whose request has been put into the output.
  std::int32_t last_sent_id_ = 0;
  bool established_ = false;
};

}  // namespace cowrk::wire
