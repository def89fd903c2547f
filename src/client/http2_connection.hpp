#pragma once

#include <functional>

#include "client/dial.hpp"
#include "client/inspector.hpp"
#include "io/background_task.hpp"
#include "net/stream.hpp"
#include "wire/h2_session.hpp"

namespace cowrk::client {

/// One request of a batch, as an HTTP/2 stream.
struct stream_call : wire::h2_stream {
  request_tracker* tracker = nullptr;
  std::size_t index = 0;
  time_point first_byte;
  client::inspector inspector;
  /// Notified when the stream closes.
  io::condition* closed = nullptr;
};

/// One TCP connection that speaks HTTP/2, with a coroutine that reads and one that writes.
/// Once it is idle it can be connected again.
class http2_connection final : private wire::h2_listener {
 public:
  /// `changed` is called whenever there may be room for another stream, here or on a new connection.
  http2_connection(context& thread, route& to, std::function<void()> changed);

  /// Throws a setup_error if the server turns out not to speak HTTP/2.
  task<error> connect();
  /// After that has thrown.
  void abandon_connect() { stream_.close(); }

  [[nodiscard]] bool idle() const noexcept { return !stream_.is_open(); }
  [[nodiscard]] bool takes_streams() const noexcept;
  /// How many streams may be started now.
  [[nodiscard]] std::size_t room() const noexcept;
  [[nodiscard]] bool has_answered() const noexcept { return answered_; }

  /// When a stream that has no due time should start, so that it shares a send with others.
  [[nodiscard]] time_point next_send() const noexcept;

  void submit(stream_call& call);
  void cancel(stream_call& call);
  /// The call has timed out. If the connection has been silent or blocked all that while, it is retired.
  void note_timeout(const stream_call& call);
  /// It takes no more streams, and closes once it has none.
  void retire();
  [[nodiscard]] bool has_streams() const noexcept { return session_->open_streams() > 0; }

 private:
  void on_first_byte(wire::h2_stream& stream) override;
  void on_answered(wire::h2_stream& stream) override;
  void on_closed(wire::h2_stream& stream) override;

  task<error> exchange_settings();
  task<> read_frames();
  task<> write_frames();
  void end(error cause);
  void note_progress();

  context& thread_;
  route& route_;
  std::function<void()> changed_;
  net::stream stream_;
  std::unique_ptr<wire::h2_session> session_;
  std::string output_;
  io::condition output_ready_;
  io::background_task writer_;
  time_point heard_at_;
  time_point last_send_;
  duration last_latency_{};
  std::uint64_t submitted_ = 0;
  /// The bytes sent since a stream opened on the idle connection, for as long as nothing has been heard.
  std::optional<std::size_t> sent_since_idle_;
  std::uint64_t progress_ = 0;
  std::uint32_t generation_ = 0;
  bool retired_ = false;
  bool live_ = false;
  bool answered_ = false;
};

}  // namespace cowrk::client
