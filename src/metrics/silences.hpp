#pragma once

#include <vector>

#include "core/clock.hpp"

namespace cowrk::metrics {

/// A stretch in which no response came, although requests were out. Times count from the start of the run.
struct silence {
  double from_s = 0;
  double until_s = 0;
  /// How many users waited through its second half, and got their responses soon after it.
  std::uint64_t held = 0;
  /// For how long all of those waited together.
  double together_s = 0;
  /// For how much of it cowrk itself was held up.
  double lag_s = 0;
  /// How many batches had been answered since the start.
  std::uint64_t responses_before = 0;

  [[nodiscard]] double length_s() const { return until_s - from_s; }
  /// A thread that is held up hears nothing either.
  [[nodiscard]] bool is_our_own() const { return 3 * lag_s >= length_s(); }
};

/// The stretches in which every thread of a run was silent.
struct common_silences {
  /// Of the threads that got a response. Zero if none did, or if their silences are not known.
  std::uint64_t users = 0;
  /// In order.
  std::vector<silence> stretches;

  void merge(const common_silences& other);
};

/// Watches one thread for silences, and for the times that the thread itself was held up.
class silence_log {
 public:
  static constexpr duration shortest = std::chrono::milliseconds(10);

  void start(time_point counting_from) noexcept { start_ = heard_at_ = counting_from; }

  /// For each response. `frees_user` is false if more of its batch is to come.
  void note_response(time_point sent, time_point now, bool frees_user) {
    if (now - heard_at_ >= shortest || sent <= open_.middle) [[unlikely]]
      note_wait(sent, now, frees_user);
    heard_at_ = std::max(heard_at_, now);
    responses_ += frees_user ? 1 : 0;
  }
  /// For a part of a response, which ends a silence too.
  void note_input(time_point now) { note_response(never, now, false); }
  void note_hold_up(time_point from, time_point until);

  /// For how long the thread was held up within that stretch.
  [[nodiscard]] double lag_within(double from_s, double until_s) const;
  std::vector<silence> take();

 private:
  void note_wait(time_point sent, time_point now, bool frees_user);
  void close();

  time_point start_ = never;
  time_point heard_at_ = never;
  /// The latest silence, whose responses are still being counted.
  struct {
    time_point middle;
    time_point quiet_from;
    time_point first_sent;
    time_point last_sent;
    time_point until;
    std::uint64_t responses_before = 0;
    std::uint64_t held = 0;
  } open_;
  std::uint64_t responses_ = 0;
  std::vector<silence> silences_;
  std::vector<silence> hold_ups_;
};

}  // namespace cowrk::metrics
