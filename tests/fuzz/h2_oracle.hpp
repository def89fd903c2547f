#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>

#include "wire/stream_session.hpp"

namespace cowrk::test {

/// A client session on libnghttp2, against which cowrk's own is held. It has that one's interface.
class h2_oracle final : public wire::stream_session {
 public:
  h2_oracle(wire::stream_listener& listener, bool secure);

  void submit(wire::request_stream& stream, const wire::request_batch& batch,
              const wire::request& what) override;
  void cancel(wire::request_stream& stream) override;
  [[nodiscard]] std::size_t room() const noexcept override {
    return stream_limit_ - std::min(stream_limit_, open_streams());
  }
  [[nodiscard]] bool has_sent(const wire::request_stream& stream) const noexcept override {
    return stream.id <= last_sent_id_;
  }
  void say_goodbye();

  error receive(std::string_view input);
  error produce(std::string& output);
  [[nodiscard]] bool has_output() const { return nghttp2_session_want_write(session_.get()) != 0; }

 private:
  struct callbacks;

  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nghttp2_session_del};
  std::string head_;
  std::size_t stream_limit_ = 0;
  std::int32_t last_sent_id_ = 0;
};

}  // namespace cowrk::test
