// The channel on which a request is a WebSocket message, and its response a message that comes.

#include "client/channel.hpp"
#include "client/reply_pairing.hpp"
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

  [[nodiscard]] bool is_open() const override { return is_ready_ && requests_left_ > 0; }

  task<error> open(step_index step) override {
    const time_point started = thread_.loop.now();
    if (socket_) close();
    socket_ = std::make_shared<websocket_connection>(thread_);
    error failure = co_await socket_->connect(borrowed(route_));
    if (!failure)
      failure =
          co_await socket_->upgrade(thread_.next_opening(), thread_.loop.now() + thread_.options.timeout);
    if (!failure) failure = thread_.options.expected.judge_head(0, socket_->head()).cause;
    if (!failure) {
      is_ready_ = true;
      pairing_ = reply_pairing(thread_);
      replies_ = {};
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
        if (thread_.ledger.is_closed() && !thread_.surplus.allows_late_request()) {
          tracker.abandon();
          break;
        }
      }
      launch(tracker, first);
      // One send mostly takes it all, and then needs no further coroutine.
      if (socket_->is_free_to_send()) {
        websocket_connection::turn own(*socket_);
        own.stage();
        const result<std::size_t> sent = co_await own.send_some(tracker.deadline());
        own.advance(sent);
      }
      // Any other failure to send reaches the reader too, perhaps with a close code.
      for (error failure = errors::timeout; failure == errors::timeout && socket_->has_unsent();) {
        failure =
            co_await socket_->flush(pairing_.is_waiting() ? tracker.deadline() : tracker.send_deadline());
        if (failure == errors::timeout) expire();
      }
      while (pairing_.is_waiting()) {
        const bool notified = co_await answered_.wait(thread_.loop, tracker.deadline());
        if (!notified) expire();
      }
      // The last connections stay open, to be listened to.
      if (requests_left_ == 0 && thread_.ledger.quota() > 0 && !thread_.ledger.is_closed()) close();
    }
  }

 private:
  void launch(request_tracker& tracker, std::size_t first) {
    tracker_ = &tracker;
    if (tracker.also_sent != socket_->opening()) tracker.also_sent = socket_->opening();
    const std::size_t last = first + std::min<std::uint64_t>(tracker.size() - first, requests_left_);
    pairing_.expect(tracker, first, last);
    requests_left_ -= last - first;
    tracker.note_connection(socket_->take_mark());
    tracker.launch(&route_, first, last, thread_.loop.now());
    queue_messages(*socket_, tracker, first, last);
  }

  void expire() {
    const time_point now = thread_.loop.now();
    // With all answered, it is the send that has not ended.
    if (pairing_.is_waiting() && !tracker_->expire(now)) return;
    close();
    pairing_.give_up(
        [&](std::size_t index) { tracker_->fail(index, error_kind::timeout, errors::timeout, now); });
  }

  void close() {
    if (is_ready_) thread_.surplus.note_close();
    is_ready_ = false;
    socket_->close();
  }

  void on_decoding(bool is_behind) override {
    if (pairing_.is_waiting()) tracker_->note_decoding(pairing_.some_waiting(), is_behind);
  }

  error on_message(const wire::websocket_message& message, time_point now) override {
    if (thread_.options.trace == tracing::exchanges) print_trace("< ", message.payload);
    const std::size_t index = pairing_.take(message.payload);
    if (index == reply_pairing::no_request) return {};
    if (uncounted_.first < uncounted_.last && index == uncounted_.last &&
        !tracker_->expected(index).reads_body()) {
      ++uncounted_.last;
    } else {
      take_reply(index, message.payload, now);
    }
    return {};
  }

  /// For a reply that does not simply lengthen the run of uncounted ones.
  [[gnu::noinline]] void take_reply(std::size_t index, std::string_view reply, time_point now) {
    count_replies();
    if (replies_.count == 0) examine_first_reply(index, reply);
    if (tracker_->expected(index).reads_body()) {
      tracker_->respond(index, 0, never, now, 1, judge_message(*tracker_, index, reply, websocket_heading));
      note_replies(1, now);
    } else {
      uncounted_ = {index, index + 1, now};
    }
  }

  void on_input(time_point /*now*/) override { prefetch_whole(tracker_); }
  void on_input_end() override { count_replies(); }

  /// Replies that came together, and need no look, are counted together.
  void count_replies() {
    while (uncounted_.first < uncounted_.last) {
      const std::size_t count = tracker_->run_of_alike(uncounted_.first, uncounted_.last);
      tracker_->respond(uncounted_.first, 0, never, uncounted_.came_at, count);
      uncounted_.first += count;
      note_replies(count, uncounted_.came_at);
    }
  }

  void note_replies(std::size_t count, time_point now) {
    route_.answered_at = now;
    thread_.surplus.note_replies(replies_, count, tracker_->launched_at(), now);
    if (!pairing_.is_waiting()) answered_.notify_one();
  }

  void examine_first_reply(std::size_t index, std::string_view reply) {
    replies_.is_echo = reply == joined(tracker_->batch().payload(tracker_->request(index)));
    if (!replies_.is_echo && pairing_.may_have_taken_greeting()) thread_.surplus.suspect(*socket_);
  }

  void on_end(error cause) override {
    count_replies();
    is_ready_ = false;
    idle_end_ = cause;
    thread_.surplus.note_close();
    if (!pairing_.is_waiting() && !is_opening_ && requests_left_ > 0 && !is_normal_closure(cause))
      thread_.recorder_now().count_stray_error(no_step, cause);
    pairing_.give_up(
        [&](std::size_t index) { tracker_->fail(index, error_kind::read, cause, thread_.loop.now()); });
    answered_.notify_one();
  }

  std::shared_ptr<websocket_connection> socket_;
  request_tracker* tracker_ = nullptr;
  reply_pairing pairing_{thread_};
  /// The requests that the current read has answered so far.
  struct {
    std::size_t first = 0;
    std::size_t last = 0;
    time_point came_at;
  } uncounted_;
  std::uint64_t requests_left_ = 0;
  surplus_watch::reply_history replies_;
  io::condition answered_;
  error idle_end_;
  bool is_ready_ = false;
  bool is_opening_ = false;
};

}  // namespace

std::unique_ptr<channel> make_websocket_channel(context& thread, route& to) {
  return std::make_unique<websocket_channel>(thread, to);
}

}  // namespace cowrk::client
