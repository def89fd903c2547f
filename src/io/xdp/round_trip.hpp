#pragma once

#include <algorithm>

#include "core/clock.hpp"
#include "io/xdp/segment.hpp"

namespace cowrk::io::xdp {

/// Times one segment at a time, and derives the retransmission timeout (RFC 6298, with Linux's floor).
class round_trip_timer {
 public:
  /// For a segment that is sent for the first time. `end` is the number that will acknowledge it.
  void on_send(sequence end, time_point now) noexcept {
    if (sent_at_ != never) return;
    sent_at_ = now;
    timed_end_ = end;
  }
  /// An ACK no longer shows which sending it answers.
  void on_retransmit() noexcept { sent_at_ = never; }

  void on_ack(sequence acknowledged, time_point now) noexcept {
    if (sent_at_ == never || distance(timed_end_, acknowledged) < 0) return;
    const duration sample = std::max(now - std::exchange(sent_at_, never), duration(1));
    if (smoothed_ == duration::zero()) {
      smoothed_ = sample;
      variation_ = sample / 2;
    } else {
      variation_ += (std::chrono::abs(smoothed_ - sample) - variation_) / 4;
      smoothed_ += (sample - smoothed_) / 8;
    }
  }

  /// After so many timeouts in a row.
  [[nodiscard]] duration timeout(unsigned backoffs) const noexcept {
    using namespace std::chrono_literals;
    const duration first =
        smoothed_ == duration::zero() ? 1s : smoothed_ + std::max<duration>(4 * variation_, 200ms);
    return std::min<duration>(first * (1U << std::min(backoffs, 10U)), 60s);
  }

 private:
  time_point sent_at_ = never;
  duration smoothed_{};
  duration variation_{};
  sequence timed_end_ = 0;
};

}  // namespace cowrk::io::xdp
