#pragma once

#include <functional>

#include "client/dial.hpp"
#include "client/inspector.hpp"
#include "io/background_task.hpp"
#include "wire/http3/quic_connection.hpp"
#include "wire/stream_session.hpp"

namespace cowrk::client {

/// One request of a batch, as a stream.
struct stream_call : wire::request_stream {
  request_tracker* tracker = nullptr;
  std::size_t index = 0;
  time_point first_byte;
  client::inspector inspector;
  /// Notified when the stream closes.
  io::condition* closed = nullptr;
  /// When its answer or its failure came, if that waits for the inspector to catch up.
  time_point put_off_at = never;

  [[nodiscard]] bool is_put_off() const noexcept { return put_off_at != never; }
  [[nodiscard]] bool is_open() const noexcept { return linked() || is_put_off(); }
};

/// One connection of HTTP/2 or HTTP/3, with a coroutine that reads and one that writes.
/// Once it is idle it can be connected again.
class multiplexed_connection : protected wire::stream_listener {
 public:
  /// `changed` is called whenever there may be room for another stream, here or on a new connection.
  multiplexed_connection(context& thread, route& to, std::function<void()> changed)
      : thread_(thread), route_(to), changed_(std::move(changed)), writer_(thread.loop) {}
  multiplexed_connection(const multiplexed_connection&) = delete;
  multiplexed_connection& operator=(const multiplexed_connection&) = delete;
  virtual ~multiplexed_connection() = default;

  /// Throws a setup_error if the server turns out not to speak the protocol.
  virtual task<error> connect() = 0;
  /// After that has thrown.
  virtual void abandon_connect() = 0;

  [[nodiscard]] virtual bool idle() const noexcept = 0;
  [[nodiscard, gnu::always_inline]] bool takes_streams() const noexcept {
    return live_ && is_ready_ && !retired_ && generation_ == route_.generation &&
           streams_->accepts_streams() && submitted_ < thread_.options.requests_per_connection;
  }
  /// How many streams may be started now.
  [[nodiscard]] std::size_t room() const noexcept {
    return std::min<std::uint64_t>(streams_->room(), thread_.options.requests_per_connection - submitted_);
  }
  [[nodiscard]] bool has_answered() const noexcept { return answered_; }

  /// When a stream that has no due time should start, so that it shares a send with others.
  [[nodiscard]] time_point next_send() const noexcept;

  void submit(stream_call& call);
  void cancel(stream_call& call);
  /// Ends the call, if that has waited for its inspector, or the inspector has refused what was put off.
  void catch_up(stream_call& call);
  /// The call has timed out. If the connection has been silent or blocked all that while, it is retired.
  void note_timeout(const stream_call& call);
  /// It takes no more streams, and closes once it has none.
  void retire();
  [[nodiscard]] bool has_streams() const noexcept {
    return streams_ != nullptr && streams_->open_streams() > 0;
  }

 protected:
  /// The session must last until the next call.
  void use(wire::stream_session& session) noexcept { streams_ = &session; }
  void begin();
  /// Fails the streams that are left, and makes the two coroutines end.
  virtual void end(error cause) = 0;
  void note_progress();
  /// Whether so much waits to be decoded that no more should be read for now.
  [[nodiscard]] bool is_far_behind() const { return thread_.decoding.has_jobs() && holds_much(); }
  task<> wait_for_decoding();
  /// The server has acted on no request so far, so none counts towards --requests-per-connection.
  void forget_submitted() noexcept { submitted_ = 0; }

  context& thread_;
  route& route_;
  std::function<void()> changed_;
  io::condition output_ready_;
  io::background_task writer_;
  connection_mark mark_;
  time_point heard_at_;
  time_point last_send_;
  /// The bytes sent since a stream opened on the idle connection, for as long as nothing has been heard.
  std::optional<std::size_t> sent_since_idle_;
  std::uint32_t generation_ = 0;
  bool live_ = false;
  /// False while a live connection is still in its handshake.
  bool is_ready_ = true;

 private:
  void on_first_byte(wire::request_stream& stream) override;
  void on_watched_head(wire::request_stream& stream, std::string_view head) override;
  void on_answered(wire::request_stream& stream) override;
  void on_closed(wire::request_stream& stream) override;
  void count_answer(stream_call& call, time_point heard_at);
  [[nodiscard]] bool holds_much() const;

  wire::stream_session* streams_ = nullptr;
  duration last_latency_{};
  std::uint64_t submitted_ = 0;
  std::uint64_t progress_ = 0;
  bool retired_ = false;
  bool answered_ = false;
};

std::unique_ptr<multiplexed_connection> make_http2_connection(context& thread, route& to,
                                                              std::function<void()> changed);
/// A channel's connections share `past`, since the next may start before the last has ended.
std::unique_ptr<multiplexed_connection> make_http3_connection(context& thread, route& to,
                                                              wire::quic_resumption& past,
                                                              std::function<void()> changed);

}  // namespace cowrk::client
