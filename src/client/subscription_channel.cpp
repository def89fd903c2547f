// The channel on which a request opens a WebSocket, and its response is all the messages that come on it.

#include "client/channel.hpp"
#include "client/stream_examiner.hpp"
#include "client/websocket_requests.hpp"

namespace cowrk::client {
namespace {

constexpr unsigned switching_protocols = 101;

class subscription_channel final : public channel, private websocket_listener {
 public:
  using channel::channel;
  ~subscription_channel() override {
    if (socket_) socket_->close();
  }

  [[nodiscard]] bool is_open() const override { return is_connected_; }

  /// The upgrade is left to the request: a server may begin to send right after it.
  task<error> open(step_index step) override {
    const time_point started = thread_.loop.now();
    socket_ = std::make_shared<websocket_connection>(thread_);
    const error failure = co_await socket_->connect(borrowed(route_));
    is_connected_ = !failure;
    if (failure) {
      co_await backoff_.after_failure(thread_, step, failure, started);
    } else {
      backoff_.after_success();
    }
    co_return failure;
  }

  task<> exchange(request_tracker& tracker) override {
    COWRK_ASSERT(tracker.size() == 1);
    is_connected_ = is_connected_ && !socket_->was_dropped();
    const bool opened = co_await open_for(tracker, 0);
    if (!opened) co_return;
    is_connected_ = false;
    tracker_ = &tracker;
    tracker.note_connection(socket_->take_mark());
    tracker.launch(&route_, 0, 1, thread_.loop.now());
    const error refusal = co_await socket_->upgrade(thread_.next_opening(), tracker.send_deadline());
    tracker.also_sent = socket_->opening();
    if (judge_opening(tracker, *socket_, refusal)) {
      socket_->close();
      co_return;
    }
    examiner_.emplace(tracker, 0, switching_protocols, socket_->head(), nullptr);
    if (!tracker.batch().payload(tracker.request(0)).done()) queue_messages(*socket_, tracker, 0, 1);
    socket_->start(*this);

    const error failure = co_await socket_->flush(tracker.send_deadline());
    if (failure == errors::timeout) abort();
    while (examiner_) {
      const bool notified = co_await ended_.wait(thread_.loop, tracker.deadline());
      if (!notified && examiner_ && tracker.expire(thread_.loop.now())) abort();
    }
  }

 private:
  void abort() {
    if (!examiner_) return;
    socket_->close();
    examiner_.reset();
    tracker_->fail(0, error_kind::timeout, errors::timeout, thread_.loop.now());
  }

  void on_input(time_point now) override {
    tracker_->hear(0, now);
    thread_.ledger.note_progress();
  }

  void on_decoding(bool is_behind) override { tracker_->note_decoding(0, is_behind); }

  error on_message(const wire::websocket_message& message, time_point now) override {
    route_.answered_at = now;
    if (thread_.options.messages.skips(message.payload)) {
      ++thread_.recorder_now().totals.skipped_messages;
      return {};
    }
    return examiner_ ? examiner_->on_event({message.payload}, now) : error();
  }

  void on_end(error cause) override {
    const time_point now = thread_.loop.now();
    if (is_normal_closure(cause) && examiner_) {
      tracker_->respond(0, switching_protocols, never, now, 1, examiner_->conclude());
    } else {
      tracker_->fail(0, error_kind::read, cause, now);
    }
    examiner_.reset();
    ended_.notify_one();
  }

  std::shared_ptr<websocket_connection> socket_;
  request_tracker* tracker_ = nullptr;
  /// Set while the subscription lasts.
  std::optional<stream_examiner> examiner_;
  io::condition ended_;
  bool is_connected_ = false;
};

}  // namespace

std::unique_ptr<channel> make_subscription_channel(context& thread, route& to) {
  return std::make_unique<subscription_channel>(thread, to);
}

}  // namespace cowrk::client
