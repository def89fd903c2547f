// The channel of HTTP/2 and HTTP/3, which several users share, each with streams of its own.

#include <span>

#include "client/channel.hpp"
#include "client/multiplexed_connection.hpp"
#include "client/stream_queue.hpp"

namespace cowrk::client {
namespace {

/// How often a request is sent again to a server that refuses it while making no progress.
constexpr int refusal_limit = 5;

class multiplexed_channel final : public channel {
 public:
  using channel::channel;

  [[nodiscard]] bool is_open() const override { return current_ != nullptr && current_->takes_streams(); }

  task<error> open(step_index step) override {
    if (opening_) {
      co_await opened_.wait(thread_.loop);
      co_return last_failure_;
    }
    if (is_open()) co_return error{};
    opening_ = true;
    const time_point started = thread_.loop.now();
    if (current_ != nullptr && !current_->idle() && !current_->has_streams()) current_->retire();
    // After a GOAWAY the old connection lives on beside the new one, until its streams have ended.
    auto idle = std::find_if(connections_.begin(), connections_.end(),
                             [](const auto& connection) { return connection->idle(); });
    if (idle == connections_.end()) idle = connections_.insert(idle, make_connection());
    current_ = idle->get();
    try {
      last_failure_ = co_await current_->connect();
    } catch (...) {
      current_->abandon_connect();
      end_opening();
      throw;
    }
    if (!last_failure_ && !is_open())
      last_failure_ = error(thread_.options.http3 ? "h3_goaway_at_once" : "h2_goaway_at_once");
    if (last_failure_) {
      co_await backoff_.after_failure(thread_, step, last_failure_, started);
    } else {
      backoff_.after_success();
    }
    end_opening();
    co_return last_failure_;
  }

  task<> exchange(request_tracker& tracker) override {
    stream_call only;
    std::vector<stream_call> several(tracker.size() > 1 ? tracker.size() : 0);
    const std::span<stream_call> calls = several.empty() ? std::span(&only, 1) : std::span(several);
    io::condition closed;
    int refusals = 0;
    // In a closed loop the clock starts at the launch, so this wait is in no latency.
    if (is_open() && !thread_.ledger.paced()) {
      const time_point together = current_->next_send();
      if (together > thread_.loop.woke_at()) co_await thread_.loop.sleep_until(together);
    }

    for (std::size_t first = 0; first < tracker.size(); first = tracker.first_queued()) {
      if (!is_open() || !queue_.has_stream_to_spare(current_->room())) {
        const bool has_stream = co_await wait_for_stream(tracker, first);
        if (!has_stream) break;
      }
      multiplexed_connection& connection = *current_;
      const std::span<stream_call> started = start(tracker, connection, calls, first, closed);
      try {
        while (std::any_of(started.begin(), started.end(),
                           [](const stream_call& call) { return call.is_open(); })) {
          const bool notified = co_await closed.wait(thread_.loop, next_deadline(tracker, started));
          for (stream_call& call : started) connection.catch_up(call);
          if (!notified) expire(tracker, connection, started);
        }
      } catch (const io::task_cancelled&) {
        cancel(connection, started);
        throw;
      }
      if (!connection.has_answered() || connection.takes_streams()) ++refusals;
      conclude(tracker, started, refusals <= refusal_limit);
    }
  }

  /// A user who was cancelled in the queue may have been the one to make the next connection.
  task<> recover() override {
    has_called_for_connection_ = false;
    admit_waiting();
    co_return;
  }

  task<> shut_down() override {
    for (const std::unique_ptr<multiplexed_connection>& connection : connections_) {
      connection->retire();
      while (!connection->idle()) co_await thread_.loop.sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  std::unique_ptr<multiplexed_connection> make_connection() {
    const auto changed = [this] { admit_waiting(); };
    return thread_.options.http3 ? make_http3_connection(thread_, route_, past_, changed)
                                 : make_http2_connection(thread_, route_, changed);
  }

  static void cancel(multiplexed_connection& connection, std::span<stream_call> calls) {
    for (stream_call& call : calls) {
      if (call.linked()) connection.cancel(call);
    }
  }

  void end_opening() {
    opening_ = has_called_for_connection_ = false;
    opened_.notify_all();
    admit_waiting();
  }

  void admit_waiting() {
    if (queue_.empty()) return;
    queue_.admit(is_open() ? current_->room() : 0);
    // Somebody has to make the next connection.
    if (!is_open() && !opening_ && !std::exchange(has_called_for_connection_, true)) queue_.wake_all();
  }

  /// Gives false if it gave the queued requests up.
  task<bool> wait_for_stream(request_tracker& tracker, std::size_t first) {
    const time_point deadline = thread_.loop.now() + thread_.options.timeout;
    stream_queue::place place(queue_);
    while (true) {
      const bool opened = co_await open_for(tracker, first);
      if (!opened) co_return false;
      admit_waiting();
      if (place.is_admitted()) co_return true;
      if (thread_.loop.now() >= deadline) break;
      co_await place.wait(thread_.loop, deadline);
    }
    tracker.time_out_queued();
    // A server that allows no stream at all may allow some on a new connection.
    if (!current_->has_streams() && current_->room() == 0) current_->retire();
    co_return false;
  }

  std::span<stream_call> start(request_tracker& tracker, multiplexed_connection& connection,
                               std::span<stream_call> calls, std::size_t first, io::condition& closed) {
    const time_point now = thread_.loop.now();
    std::size_t count = 0;
    for (std::size_t index = first; index < tracker.size() && connection.room() > 0; ++index) {
      if (!tracker.is_queued(index)) continue;
      stream_call& call = calls[count++];
      call.tracker = &tracker;
      call.index = index;
      call.closed = &closed;
      call.inspector.reset();
      call.inspector.caught_up = &closed;
      call.inspector.aim(tracker, index, tracker.sinks != nullptr ? &tracker.sinks->at(count - 1) : nullptr);
      call.sink = &call.inspector;
      call.grpc.reset(tracker.replies() == reply_kind::grpc);
      tracker.launch(&route_, index, index + 1, now);
      connection.submit(call);
    }
    return calls.first(count);
  }

  /// A stream can be answered while its upload is still going. That gets the timeout from the send, and no
  /// more, as does a silent connection.
  [[nodiscard]] time_point next_deadline(const request_tracker& tracker, std::span<stream_call> calls) const {
    // What has come in time is not late for waiting to be decoded.
    if (std::none_of(calls.begin(), calls.end(), [](const stream_call& call) { return call.linked(); }))
      return never;
    const auto uploading = [](const stream_call& call) { return call.linked() && call.answered; };
    const bool any = std::any_of(calls.begin(), calls.end(), uploading);
    return std::min(tracker.deadline(), any || thread_.loop.woke_at() < tracker.send_deadline()
                                            ? tracker.send_deadline()
                                            : never);
  }

  void expire(request_tracker& tracker, multiplexed_connection& connection, std::span<stream_call> calls) {
    const time_point now = thread_.loop.now();
    tracker.expire(now);
    for (stream_call& call : calls) {
      if (call.linked() && !call.answered) connection.note_timeout(call);
      if (!call.linked() ||
          !(call.answered ? now >= tracker.send_deadline() : tracker.is_to_be_aborted(call.index, now)))
        continue;
      connection.cancel(call);
      if (call.answered) continue;
      call.inspector.reset();
      tracker.fail(call.index, error_kind::timeout, errors::timeout, now);
    }
  }

  void conclude(request_tracker& tracker, std::span<stream_call> calls, bool may_resend) {
    for (stream_call& call : calls) {
      if (call.answered) {
        call.inspector.on_end();
        continue;
      }
      call.inspector.on_failure();
      if (call.refused && may_resend) {
        tracker.requeue(call.index);
      } else if (call.refused) {
        tracker.fail(call.index, error_kind::read, call.problem, thread_.loop.now());
      }
    }
  }

  stream_queue queue_;
  io::condition opened_;
  wire::quic_resumption past_;
  std::vector<std::unique_ptr<multiplexed_connection>> connections_;
  multiplexed_connection* current_ = nullptr;
  bool opening_ = false;
  bool has_called_for_connection_ = false;
  error last_failure_;
};

}  // namespace

std::unique_ptr<channel> make_multiplexed_channel(context& thread, route& to) {
  return std::make_unique<multiplexed_channel>(thread, to);
}

}  // namespace cowrk::client
