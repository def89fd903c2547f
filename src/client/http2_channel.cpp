// The channel that several users share, each with streams of its own.

#include <deque>
#include <span>

#include "client/channel.hpp"
#include "client/http2_connection.hpp"
#include "engine/worker.hpp"

namespace cowrk::engine {
namespace {

/// How often a request is sent again to a server that refuses it while making no progress.
constexpr int refusal_limit = 5;

class http2_channel final : public channel {
 public:
  using channel::channel;

  [[nodiscard]] bool is_open() const override { return current_ != nullptr && current_->takes_streams(); }

  task<error> open(step_index step) override {
    if (opening_) {
      co_await opened_.wait(owner_.loop());
      co_return last_failure_;
    }
    if (is_open()) co_return error{};
    opening_ = true;
    // After a GOAWAY the old link lives on beside the new one, until its streams have ended.
    const auto idle =
        std::find_if(links_.begin(), links_.end(), [](const http2_link& link) { return link.idle(); });
    current_ = idle != links_.end() ? &*idle : &links_.emplace_back(owner_, route_, changed_);
    last_failure_ = co_await current_->connect();
    if (!last_failure_ && !is_open()) last_failure_ = error("h2_goaway_at_once");
    if (last_failure_) {
      co_await backoff_.after_failure(owner_, step, last_failure_);
    } else {
      backoff_.after_success();
    }
    opening_ = false;
    opened_.notify_all();
    co_return last_failure_;
  }

  task<> exchange(flight& trip) override {
    stream_call only;
    std::vector<stream_call> several(trip.size() > 1 ? trip.size() : 0);
    const std::span<stream_call> calls = several.empty() ? std::span(&only, 1) : std::span(several);
    io::condition closed;
    int refusals = 0;
    // In a closed loop the clock starts at the launch, so this wait is in no latency.
    if (is_open() && owner_.pacer() == nullptr) {
      const time_point departure = current_->next_departure();
      if (departure > owner_.loop().turn_started()) co_await owner_.loop().sleep_until(departure);
    }

    for (std::size_t first = 0; first < trip.size(); first = first_queued(trip)) {
      if (!is_open()) {
        const bool opened = co_await open_for(trip, first);
        if (!opened) break;
      }
      http2_link& link = *current_;
      if (link.room() == 0) {
        co_await changed_.wait(owner_.loop());
        continue;
      }

      const std::span<stream_call> started = start(trip, link, calls, first, closed);
      while (std::any_of(started.begin(), started.end(),
                         [](const stream_call& call) { return call.linked(); })) {
        const bool notified = co_await closed.wait(owner_.loop(), next_deadline(trip, started));
        if (!notified) expire(trip, link, started);
      }
      if (!link.has_answered() || link.takes_streams()) ++refusals;
      conclude(trip, started, refusals <= refusal_limit);
    }
  }

 private:
  static std::size_t first_queued(const flight& trip) {
    std::size_t index = 0;
    while (index < trip.size() && trip.batch.slots[index].now != request_slot::state::queued) ++index;
    return index;
  }

  static std::span<stream_call> start(flight& trip, http2_link& link, std::span<stream_call> calls,
                                      std::size_t first, io::condition& closed) {
    const time_point now = clock::now();
    std::size_t count = 0;
    for (std::size_t index = first; index < trip.size() && link.room() > 0; ++index) {
      if (trip.batch.slots[index].now != request_slot::state::queued) continue;
      stream_call& call = calls[count++];
      call.trip = &trip;
      call.index = index;
      call.closed = &closed;
      call.kept = trip.listener != nullptr ? &call.response : nullptr;
      trip.launch(index, index + 1, now);
      link.submit(call);
    }
    return calls.first(count);
  }

  /// A stream can be answered while its upload is still going. That gets the timeout, and no more.
  static time_point next_deadline(const flight& trip, std::span<stream_call> calls) {
    const auto uploading = [](const stream_call& call) { return call.linked() && call.answered; };
    return std::any_of(calls.begin(), calls.end(), uploading) ? trip.patience() : trip.deadline();
  }

  static void expire(flight& trip, http2_link& link, std::span<stream_call> calls) {
    const time_point now = clock::now();
    const bool give_up = trip.expire(now);
    for (stream_call& call : calls) {
      if (!call.linked() || !(give_up || call.answered)) continue;
      link.cancel(call);
      if (!call.answered) trip.fail(call.index, fault::timeout, errors::timeout, now);
    }
  }

  static void conclude(flight& trip, std::span<stream_call> calls, bool may_resend) {
    for (stream_call& call : calls) {
      if (call.answered) {
        if (trip.listener != nullptr) trip.listener->on_response(call.response);
      } else if (call.refused && may_resend) {
        trip.withdraw(call.index);
      } else if (call.refused) {
        trip.fail(call.index, fault::read, call.problem, clock::now());
      }
    }
  }

  io::condition changed_;
  io::condition opened_;
  std::deque<http2_link> links_;
  http2_link* current_ = nullptr;
  bool opening_ = false;
  error last_failure_;
};

}  // namespace

std::unique_ptr<channel> make_http2_channel(worker& owner, route& way) {
  return std::make_unique<http2_channel>(owner, way);
}

}  // namespace cowrk::engine
