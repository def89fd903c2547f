#include "client/http2_connection.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {

http2_link::http2_link(worker& owner, route& way, io::condition& changed)
    : owner_(owner), route_(way), changed_(changed), stream_(owner.loop()) {}

task<error> http2_link::connect() {
  error failure = co_await dial(owner_, route_, stream_);
  const bool refused_alpn = failure ? failure.cause().ends_with("no_application_protocol")
                                    : stream_.tls() != nullptr && !stream_.tls()->agreed_on_http2();
  if (refused_alpn)
    fail("--http2: {} does not offer HTTP/2 in its TLS handshake (ALPN); leave the flag out",
         route_.url.server.text());
  if (failure) co_return failure;

  session_ = std::make_unique<wire::h2_session>(static_cast<h2_listener&>(*this), route_.url.secure());
  failure = co_await exchange_settings();
  if (failure) {
    stream_.close();
    co_return failure;
  }
  route_.spoke_http2 = live_ = true;
  answered_ = false;
  submitted_ = 0;
  coroutines_ = 2;
  owner_.loop().spawn(read_frames());
  owner_.loop().spawn(write_frames());
  co_return error{};
}

/// Waits for the server's settings: they prove that it speaks HTTP/2, and hold its limit on streams.
task<error> http2_link::exchange_settings() {
  const time_point deadline = clock::now() + owner_.plan().timeout;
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
  // In clear text, a server that has only ever hung up on the preface has given its answer too.
  const bool hung_up = failure && failure != errors::timeout && !route_.url.secure();
  if ((rubbish || hung_up) && !route_.spoke_http2) {
    fail("--http2: {} does not speak HTTP/2: it {} the preface; leave the flag out", route_.url.server.text(),
         rubbish ? "sent something else in answer to" : "hung up on");
  }
  if (rubbish) co_return error("not_http2");
  co_return failure == errors::timeout ? error("h2_settings_timeout") : failure;
}

bool http2_link::takes_streams() const noexcept {
  return live_ && session_->accepts_streams() && submitted_ < owner_.plan().requests_per_connection;
}

std::size_t http2_link::room() const noexcept {
  const std::size_t limit = session_->stream_limit();
  return std::min<std::uint64_t>(limit - std::min(limit, session_->open_streams()),
                                 owner_.plan().requests_per_connection - submitted_);
}

time_point http2_link::next_departure() const noexcept {
  // Only a link that is busy has streams to wait for, and the wait stays small beside their latency.
  constexpr std::size_t busy = 8;
  if (session_->open_streams() < busy) return {};
  return last_send_ + std::min<duration>(last_latency_ / 32, std::chrono::microseconds(200));
}

void http2_link::submit(stream_call& call) {
  ++submitted_;
  session_->submit(call, call.trip->batch.range(call.index, call.index + 1));
  output_ready_.notify_one();
  if (!takes_streams()) changed_.notify_all();
}

void http2_link::cancel(stream_call& call) {
  session_->cancel(call);
  output_ready_.notify_one();
  changed_.notify_one();
}

void http2_link::on_first_byte(wire::h2_stream& stream) {
  static_cast<stream_call&>(stream).first_byte = now_;
}

void http2_link::on_answered(wire::h2_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  call.trip->respond(call.index, call.status, call.first_byte, now_);
  last_latency_ = now_ - call.trip->sent_at();
  answered_ = true;
}

void http2_link::on_closed(wire::h2_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  if (!call.answered && !call.refused) call.trip->fail(call.index, fault::read, call.problem, clock::now());
  call.closed->notify_one();
  changed_.notify_one();
}

task<> http2_link::read_frames() {
  while (live_) {
    const result<io::lease> received = co_await stream_.socket().recv();
    if (!live_) break;
    error failure = received.error();
    if (!failure) {
      now_ = clock::now();
      const std::string_view input = stream_.decode(*received);
      owner_.records_now().totals.bytes_read += input.size();
      const std::size_t limit_before = session_->stream_limit();
      failure = session_->receive(input);
      if (!takes_streams() || session_->stream_limit() > limit_before) changed_.notify_all();
    }
    if (!failure) failure = stream_.ended();
    if (failure) {
      end(failure);
    } else if (session_->has_output() || !takes_streams()) {
      output_ready_.notify_one();
    }
  }
  coroutine_done();
}

task<> http2_link::write_frames() {
  while (live_) {
    if (!takes_streams() && session_->open_streams() == 0) session_->say_goodbye();
    output_.clear();
    const error over = session_->produce(output_);
    if (output_.empty() && !over) {
      // Every user that one read woke runs before this resumes, so their requests share one send.
      co_await output_ready_.wait(owner_.loop());
      continue;
    }
    last_send_ = owner_.loop().turn_started();
    stream_.count_writes_in(owner_.records_now().totals.bytes_written);
    const error failure = co_await stream_.send(output_, over ? clock::now() + owner_.plan().timeout : never);
    if (over) end(over);
    // After a failed send the reader goes on, since responses and a GOAWAY may still be waiting.
    if (failure) break;
  }
  coroutine_done();
}

void http2_link::end(error cause) {
  if (!std::exchange(live_, false)) return;
  session_->fail_all(cause);
  stream_.socket().cancel();
  // A send that the cancel missed must not wait for a peer that has stopped reading.
  if (stream_.has_unsent()) ::shutdown(stream_.socket().fd(), SHUT_RDWR);
  output_ready_.notify_one();
  changed_.notify_all();
}

void http2_link::coroutine_done() {
  if (--coroutines_ == 0) stream_.close();
}

}  // namespace cowrk::engine
