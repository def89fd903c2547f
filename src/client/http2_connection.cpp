#include "client/http2_connection.hpp"

namespace cowrk::client {
namespace {

[[noreturn]] void refuse(const context& thread, const route& to, std::string_view problem) {
  if (thread.options.http2 && thread.options.replies.are != reply_kind::grpc)
    fail("--http2: {} {}; leave the flag out", to.url.server.text(), problem);
  fail("gRPC needs HTTP/2, but {} {}", to.url.server.text(), problem);
}

}  // namespace

http2_connection::http2_connection(context& thread, route& to, std::function<void()> changed)
    : thread_(thread), route_(to), changed_(std::move(changed)), stream_(thread.loop), writer_(thread.loop) {}

task<error> http2_connection::connect() {
  generation_ = route_.generation;
  error failure = co_await dial(thread_, route_, stream_, purpose::http2);
  const bool refused_alpn = failure ? failure.cause().ends_with("no_application_protocol")
                                    : stream_.tls() != nullptr && !stream_.tls()->agreed_on_http2();
  if (refused_alpn) {
    stream_.close();
    refuse(thread_, route_, "does not offer HTTP/2 in its TLS handshake (ALPN)");
  }
  if (failure) co_return failure;

  session_ = std::make_unique<wire::h2_session>(static_cast<h2_listener&>(*this), route_.url.secure());
  failure = co_await exchange_settings();
  if (failure) {
    stream_.close();
    co_return failure;
  }
  route_.spoke_http2 = live_ = true;
  answered_ = retired_ = false;
  heard_at_ = thread_.loop.now();
  sent_since_idle_.reset();
  submitted_ = 0;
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

bool http2_connection::takes_streams() const noexcept {
  return live_ && !retired_ && generation_ == route_.generation && session_->accepts_streams() &&
         submitted_ < thread_.options.requests_per_connection;
}

std::size_t http2_connection::room() const noexcept {
  const std::size_t limit = session_->stream_limit();
  return std::min<std::uint64_t>(limit - std::min(limit, session_->open_streams()),
                                 thread_.options.requests_per_connection - submitted_);
}

time_point http2_connection::next_send() const noexcept {
  // With few streams open there is nobody to share a send with. The wait is kept small beside the latency.
  constexpr std::size_t busy = 8;
  if (session_->open_streams() < busy) return {};
  return last_send_ + std::min<duration>(last_latency_ / 32, std::chrono::microseconds(200));
}

void http2_connection::submit(stream_call& call) {
  ++submitted_;
  if (!has_streams()) sent_since_idle_ = 0;
  session_->submit(call, call.tracker->batch(), call.tracker->request(call.index));
  output_ready_.notify_one();
  if (!takes_streams()) changed_();
}

void http2_connection::cancel(stream_call& call) {
  // nghttp2 would search its whole queue for a request that has not left, and this connection is about to
  // close.
  session_->cancel(call, !retired_ || session_->has_sent(call));
  output_ready_.notify_one();
  if (retired_ && !has_streams()) end(errors::cancelled);
  changed_();
}

void http2_connection::note_timeout(const stream_call& call) {
  const bool waited_all_along = thread_.loop.now() >= call.tracker->send_deadline();
  if (waited_all_along && (heard_at_ <= call.tracker->launched_at() || !session_->has_sent(call))) retire();
}

void http2_connection::retire() {
  if (!live_ || std::exchange(retired_, true)) return;
  if (!has_streams()) end(errors::cancelled);
  changed_();
}

void http2_connection::note_progress() {
  if (std::exchange(progress_, session_->progress()) != session_->progress()) thread_.ledger.note_progress();
}

void http2_connection::on_first_byte(wire::h2_stream& stream) {
  static_cast<stream_call&>(stream).first_byte = heard_at_;
}

void http2_connection::on_answered(wire::h2_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  // Its events were timed as they were read, which is after `heard_at_`.
  const time_point now = call.tracker->has_events() ? thread_.loop.now() : heard_at_;
  if (call.tracker->is_past_grpc_deadline(call.index, now)) {
    call.tracker->fail(call.index, error_kind::timeout, errors::timeout, now);
    return;
  }
  const error miss =
      call.grpc.is_grpc() ? call.inspector.conclude(call.status, call.grpc) : call.inspector.conclude();
  call.tracker->respond(call.index, call.status, call.first_byte, now, 1, miss);
  last_latency_ = heard_at_ - call.tracker->launched_at();
  answered_ = true;
  route_.answered_at = heard_at_;
}

void http2_connection::on_closed(wire::h2_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  if (!call.answered && !call.refused)
    call.tracker->fail(call.index, error_kind::read, call.problem, thread_.loop.now());
  call.closed->notify_one();
  changed_();
}

task<> http2_connection::read_frames() {
  while (live_) {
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
    const error failure =
        co_await stream_.send(output_, over ? thread_.loop.now() + thread_.options.timeout : never);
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

}  // namespace cowrk::client
