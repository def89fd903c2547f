#include "client/multiplexed_connection.hpp"
#include "wire/http2/session.hpp"

namespace cowrk::client {
namespace {

[[noreturn]] void refuse(const context& thread, const route& to, std::string_view problem) {
  if (thread.options.http2 && thread.options.replies.are != reply_kind::grpc)
    fail("--http2: {} {}; leave the flag out", to.url.server.text(), problem);
  fail("gRPC needs HTTP/2, but {} {}", to.url.server.text(), problem);
}

class http2_connection final : public multiplexed_connection {
 public:
  using multiplexed_connection::multiplexed_connection;

  task<error> connect() override;
  void abandon_connect() override { stream_.close(); }
  [[nodiscard]] bool idle() const noexcept override { return !stream_.is_open(); }

 private:
  task<error> exchange_settings();
  task<> read_frames();
  task<> write_frames();
  void end(error cause) override;

  net::stream stream_{thread_.loop};
  std::unique_ptr<wire::h2_session> session_;
  std::string output_;
};

task<error> http2_connection::connect() {
  generation_ = route_.generation;
  error failure = co_await dial(thread_, route_, stream_, mark_, purpose::http2);
  const bool refused_alpn = failure ? failure.cause().ends_with("no_application_protocol")
                                    : stream_.tls() != nullptr && !stream_.tls()->agreed_on_http2();
  if (refused_alpn) {
    stream_.close();
    refuse(thread_, route_, "does not offer HTTP/2 in its TLS handshake (ALPN)");
  }
  if (failure) co_return failure;

  session_ = std::make_unique<wire::h2_session>(static_cast<stream_listener&>(*this), route_.url.secure());
  use(*session_);
  failure = co_await exchange_settings();
  if (failure) {
    stream_.close();
    co_return failure;
  }
  route_.spoke_http2 = true;
  begin();
  thread_.loop.spawn(read_frames());
  writer_.start(write_frames());
  co_return error{};
}

/// Waits for the server's settings: they prove that it speaks HTTP/2, and hold its limit on streams.
task<error> http2_connection::exchange_settings() {
  const time_point deadline = thread_.loop.now() + thread_.options.timeout;
  output_.clear();
  session_->produce(output_);
  error failure = co_await stream_.send(output_, deadline);
  std::string input;
  bool rubbish = false;
  while (!failure && !rubbish && !session_->established()) {
    const std::size_t before = input.size();
    failure = co_await stream_.recv(input, deadline);
    constexpr char settings_type = 4;
    rubbish = (input.size() > 3 && input[3] != settings_type) ||
              session_->receive(std::string_view(input).substr(before));
  }
  if (rubbish && !route_.spoke_http2) {
    stream_.close();
    refuse(thread_, route_, "does not speak HTTP/2: it sent something else in answer to the preface");
  }
  if (rubbish) co_return error("not_http2");
  co_return failure == errors::timeout ? error("h2_settings_timeout") : failure;
}

task<> http2_connection::read_frames() {
  stream_.socket().set_working_set(this, session_.get());
  while (live_) {
    if (is_far_behind()) [[unlikely]] {
      co_await wait_for_decoding();
      continue;
    }
    const result<io::lease> received = co_await stream_.socket().recv();
    if (!live_) break;
    error failure = received.error();
    if (!failure) {
      heard_at_ = thread_.loop.now();
      const std::string_view input = stream_.decode(*received);
      thread_.recorder_now().totals.bytes_read += input.size();
      const std::size_t limit_before = session_->stream_limit();
      failure = session_->receive(input);
      if (!input.empty()) sent_since_idle_.reset();
      note_progress();
      if (!takes_streams() || session_->stream_limit() != limit_before) changed_();
    }
    if (!failure) failure = stream_.ended();
    if (failure) {
      end(failure);
    } else if (session_->has_output() || !takes_streams()) {
      output_ready_.notify_one();
    }
  }
  // The writer may be waiting for a peer that has stopped reading.
  co_await writer_.finish(thread_.loop.now());
  stream_.close();
}

task<> http2_connection::write_frames() {
  while (live_) {
    if (!takes_streams() && session_->open_streams() == 0) session_->say_goodbye();
    output_.clear();
    const error over = session_->produce(output_);
    if (output_.empty() && !over) {
      // Every user that one read woke runs before this resumes, so their requests share one send.
      co_await output_ready_.wait(thread_.loop);
      continue;
    }
    last_send_ = thread_.loop.woke_at();
    if (sent_since_idle_) *sent_since_idle_ += output_.size();
    note_progress();
    stream_.count_writes_in(thread_.recorder_now().totals.bytes_written);
    const time_point deadline = over ? thread_.loop.now() + thread_.options.timeout : never;
    error failure = stream_.ended();
    if (!failure) {
      // One send mostly takes it all, and then needs no further coroutine.
      stream_.stage(output_);
      const result<std::size_t> sent = co_await stream_.send_some(deadline);
      failure = sent.error();
      if (sent) stream_.advance(*sent);
      if (sent && stream_.has_unsent()) failure = co_await stream_.flush(deadline);
    }
    if (over) end(over);
    // After a failed send the reader goes on, since responses and a GOAWAY may still be waiting.
    if (failure) break;
  }
}

void http2_connection::end(error cause) {
  if (!std::exchange(live_, false)) return;
  // A FIN that acknowledges none of those bytes was sent while the connection was idle.
  const bool ended_first = cause == errors::connection_closed && sent_since_idle_ && has_streams() &&
                           stream_.socket().unacknowledged_bytes() >= *sent_since_idle_;
  session_->fail_all(cause, ended_first);
  stream_.socket().cancel();
  changed_();
}

}  // namespace

std::unique_ptr<multiplexed_connection> make_http2_connection(context& thread, route& to,
                                                              std::function<void()> changed) {
  return std::make_unique<http2_connection>(thread, to, std::move(changed));
}

}  // namespace cowrk::client
