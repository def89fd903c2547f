#pragma once

#include <span>
#include <vector>

#include "core/clock.hpp"

namespace cowrk::metrics {

/// The stretches in which one thread got only failures. docs/results.md has the rule.
class outage_log {
 public:
  static constexpr duration shortest = std::chrono::milliseconds(100);

  void start(time_point counting_from) noexcept { start_ = last_good_ = counting_from; }

  void note_good_response(time_point now) {
    if (weight_ > 0) [[unlikely]]
      end_stretch();
    // A response that had to wait to be decoded is told of late.
    last_good_ = std::max(last_good_, now);
    first_good_ = std::min(first_good_, now);
    is_used_ = true;
  }
  /// A request of the warm-up, which is in no figure, got a good response.
  void note_warmup_response(time_point sent, time_point now) {
    if (sent < start_ && start_ <= now) first_from_warmup_ = std::min(first_from_warmup_, now);
  }
  /// A request, or an attempt to connect, that began at `from` has ended badly.
  void note_failure(time_point from, time_point now) { add(from, now, 2); }
  /// One bad status alone is an answer, and no outage.
  void note_bad_status(time_point from, time_point now) { add(from, now, 1); }
  /// A stream that was alive had no event from `from` until `now`. It is noted if nothing else was good for
  /// `timeout` of that.
  void note_quiet_stream(time_point from, time_point now, duration timeout) {
    if (now - from >= timeout && now - std::max(from, last_good_) >= timeout) [[unlikely]]
      quiet_.push_back({std::max(from, last_good_), now});
  }
  /// At the thread's end: a request that began at `from` is still open.
  void note_open(time_point from) noexcept { oldest_open_ = std::min(oldest_open_, from); }
  void stop(time_point end) noexcept { end_ = end; }

  /// Silence at the start or at the end is an outage too, if it has lasted for longer than is usual there.
  /// So is a stream that was quiet for longer than `usual_in_stream`.
  void finish(duration usual_at_start, duration usual_at_end, duration usual_in_stream);

  /// How long some thread was out, and every other one was out too, or had ended.
  static duration common_time(std::span<const outage_log* const> threads);

 private:
  struct stretch {
    time_point from = never;
    time_point until;
  };

  void add(time_point from, time_point now, unsigned weight);
  void end_stretch();
  void join_overlaps();

  time_point start_ = never;
  time_point first_good_ = never;
  time_point first_from_warmup_ = never;
  time_point last_good_ = never;
  unsigned weight_ = 0;
  bool is_used_ = false;
  stretch current_;
  time_point oldest_open_ = never;
  time_point end_;
  std::vector<stretch> stretches_;
  std::vector<stretch> quiet_;
};

}  // namespace cowrk::metrics
