// The channel on which a request is a WebSocket message, and its response the next message that comes.

#include "client/channel.hpp"
#include "client/trace.hpp"
#include "client/websocket_requests.hpp"

namespace cowrk::client {
namespace {

class websocket_channel final : public channel, private websocket_listener {
 public:
  using channel::channel;
  ~websocket_channel() override {
    if (socket_) socket_->close();
  }

  [[nodiscard]] bool is_open() const override { return is_ready_; }

  task<error> open(step_index step) override {
    const time_point started = thread_.loop.now();
    socket_ = std::make_shared<websocket_connection>(thread_);
    error failure = co_await socket_->connect(route_);
    if (!failure)
      failure =
          co_await socket_->upgrade(thread_.next_opening(), thread_.loop.now() + thread_.options.timeout);
    if (!failure) failure = thread_.options.expected.judge_head(0, socket_->head()).cause;
    if (!failure) {
      is_ready_ = true;
      has_sent_ = false;
      replies_ = 0;
      requests_left_ = thread_.options.requests_per_connection;
      idle_end_ = {};
      is_opening_ = true;
      socket_->start(*this);
      is_opening_ = false;
      failure = idle_end_;
    }
    if (failure) {
      close();
      co_await backoff_.after_failure(
          thread_, step, failure == errors::timeout ? error("ws_upgrade_timeout") : failure, started);
    } else {
      backoff_.after_success();
    }
    co_return failure;
  }

  task<> exchange(request_tracker& tracker) override {
    for (std::size_t first = 0; first < tracker.size(); first = tracker.first_queued()) {
      if (!is_open()) {
        const bool opened = co_await open_for(tracker, first);
        if (!opened) break;
      }
      launch(tracker, first);
      // Any other failure to send reaches the reader too, perhaps with a close code.
      for (error failure = errors::timeout; failure == errors::timeout;) {
        failure = co_await socket_->flush(next_ < last_ ? tracker.deadline() : tracker.send_deadline());
        if (failure == errors::timeout) expire();
      }
      while (next_ < last_) {
        const bool notified = co_await answered_.wait(thread_.loop, tracker.deadline());
        if (!notified) expire();
      }
      if (requests_left_ == 0) close();
    }
  }

 private:
  void launch(request_tracker& tracker, std::size_t first) {
    tracker_ = &tracker;
    if (tracker.also_sent != socket_->opening()) tracker.also_sent = socket_->opening();
    next_ = first;
    last_ = first + std::min<std::uint64_t>(tracker.size() - first, requests_left_);
    requests_left_ -= last_ - first;
    has_sent_ = true;
    tracker.launch(first, last_, thread_.loop.now());
    for (std::size_t i = first; i < last_; ++i) queue_message(*socket_, tracker, i);
  }

  void expire() {
    const time_point now = thread_.loop.now();
    // With all answered, it is the send that has not ended.
    if (next_ < last_ && !tracker_->expire(now)) return;
    close();
    for (; next_ < last_; ++next_) tracker_->fail(next_, error_kind::timeout, errors::timeout, now);
  }

  void close() {
    is_ready_ = false;
    socket_->close();
  }

  void on_decoding(bool is_behind) override {
    if (next_ < last_) tracker_->note_decoding(next_, is_behind);
  }

  error on_message(const wire::websocket_message& message, time_point now) override {
    if (thread_.options.trace == tracing::exchanges) print_trace("< ", message.payload);
    if (next_ == last_) {
      // A greeting that comes before the first request can be taken for no reply.
      thread_.recorder_now().totals.unasked_messages += has_sent_ ? 1 : 0;
      return {};
    }
    if (replies_ < 2) watch_for_greeting(message.payload);
    tracker_->respond(next_, 0, never, now, 1, judge_message(*tracker_, next_, message.payload));
    route_.answered_at = now;
    if (++next_ == last_) answered_.notify_one();
    return {};
  }

  /// A greeting that comes late is taken for the first reply, and shifts all the others. An echo shows that.
  void watch_for_greeting(std::string_view reply) {
    const std::size_t heard = std::hash<std::string_view>()(reply);
    if (replies_++ == 0) {
      first_request_ = std::hash<std::string>()(joined(tracker_->batch().payload(tracker_->request(next_))));
      if (heard == first_request_) ++replies_;
    } else if (heard == first_request_) {
      ++thread_.recorder_now().totals.unasked_messages;
    }
  }

  void on_end(error cause) override {
    is_ready_ = false;
    idle_end_ = cause;
    if (next_ == last_ && !is_opening_ && !is_normal_closure(cause))
      thread_.recorder_now().count_stray_error(no_step, cause);
    for (; next_ < last_; ++next_) tracker_->fail(next_, error_kind::read, cause, thread_.loop.now());
    answered_.notify_one();
  }

  std::shared_ptr<websocket_connection> socket_;
  request_tracker* tracker_ = nullptr;
  /// The requests that are waiting for a message.
  std::size_t next_ = 0;
  std::size_t last_ = 0;
  std::uint64_t requests_left_ = 0;
  /// The hash of the connection's first message.
  std::size_t first_request_ = 0;
  /// Counted only up to two.
  std::uint8_t replies_ = 0;
  io::condition answered_;
  error idle_end_;
  bool is_ready_ = false;
  bool is_opening_ = false;
  bool has_sent_ = false;
};

}  // namespace

std::unique_ptr<channel> make_websocket_channel(context& thread, route& to) {
  return std::make_unique<websocket_channel>(thread, to);
}

}  // namespace cowrk::client
