#pragma once

#include "client/request_tracker.hpp"
#include "client/route.hpp"
#include "net/stream.hpp"
#include "wire/h2_session.hpp"

namespace cowrk::engine {

/// One request of a flight, as an HTTP/2 stream.
struct stream_call : wire::h2_stream {
  flight* trip = nullptr;
  std::size_t index = 0;
  time_point first_byte;
  /// Notified when the stream closes.
  io::condition* closed = nullptr;
  wire::kept_response response;
};

/// One TCP connection that speaks HTTP/2, with a coroutine that reads and one that writes.
/// Once it is idle it can be connected again.
class http2_link final : private wire::h2_listener {
 public:
  /// `changed` is notified whenever there may be room for another stream, here or on a new link.
  http2_link(worker& owner, route& way, io::condition& changed);

  /// Throws a setup_error if the server turns out not to speak HTTP/2.
  task<error> connect();

  [[nodiscard]] bool idle() const noexcept { return coroutines_ == 0; }
  [[nodiscard]] bool takes_streams() const noexcept;
  /// How many streams may be started now.
  [[nodiscard]] std::size_t room() const noexcept;
  [[nodiscard]] bool has_answered() const noexcept { return answered_; }

  /// When a stream that is in no hurry should start, so that it shares a send with others.
  [[nodiscard]] time_point next_departure() const noexcept;

  void submit(stream_call& call);
  void cancel(stream_call& call);

 private:
  void on_first_byte(wire::h2_stream& stream) override;
  void on_answered(wire::h2_stream& stream) override;
  void on_closed(wire::h2_stream& stream) override;

  task<error> exchange_settings();
  task<> read_frames();
  task<> write_frames();
  void end(error cause);
  void coroutine_done();

  worker& owner_;
  route& route_;
  io::condition& changed_;
  net::stream stream_;
  std::unique_ptr<wire::h2_session> session_;
  std::string output_;
  io::condition output_ready_;
  time_point now_;
  time_point last_send_;
  duration last_latency_{};
  std::uint64_t submitted_ = 0;
  int coroutines_ = 0;
  bool live_ = false;
  bool answered_ = false;
};

}  // namespace cowrk::engine
