#pragma once

#include <algorithm>

#include "io/xdp/segment.hpp"

namespace cowrk::io::xdp {

/// NewReno (RFC 5681 and 6582), with a first window of ten segments and limited transmit (RFC 3042).
class congestion_control {
 public:
  void start(std::uint32_t segment_size) noexcept {
    segment_size_ = segment_size;
    window_ = 10 * segment_size;
  }

  /// How many bytes may be in flight.
  [[nodiscard]] std::uint32_t window() const noexcept {
    return phase_ == phase::open ? window_ + duplicates_ * segment_size_ : window_;
  }

  /// `in_flight` is from before the ACK. Returns true if the first unacknowledged segment is lost too.
  bool on_ack(sequence acknowledged, std::uint32_t newly, std::uint32_t in_flight) noexcept {
    duplicates_ = 0;
    if (phase_ != phase::open) [[unlikely]] {
      const bool is_partial = distance(acknowledged, recovery_end_) > 0;
      if (phase_ == phase::fast_recovery) {
        window_ = is_partial ? window_ - std::min(window_, newly) + segment_size_ : threshold_;
        if (!is_partial) phase_ = phase::open;
        return is_partial;
      }
      if (!is_partial) phase_ = phase::open;
    }
    // A window that was not used has proved nothing about a larger one.
    if (2 * in_flight < window_ || window_ >= largest_window) return false;
    window_ += window_ < threshold_
                   ? std::min(newly, threshold_ - window_)
                   : static_cast<std::uint32_t>(std::uint64_t{segment_size_} * newly / window_) + 1;
    return false;
  }

  /// Returns true if the first unacknowledged segment is now taken for lost.
  bool on_duplicate_ack(sequence sent_up_to, std::uint32_t in_flight) noexcept {
    if (phase_ == phase::fast_recovery) window_ = std::min(window_ + segment_size_, largest_window);
    if (phase_ != phase::open || ++duplicates_ < 3) return false;
    halve(phase::fast_recovery, sent_up_to, in_flight);
    window_ = threshold_ + 3 * segment_size_;
    return true;
  }

  void on_timeout(sequence sent_up_to, std::uint32_t in_flight) noexcept {
    if (phase_ != phase::after_timeout) halve(phase::after_timeout, sent_up_to, std::min(in_flight, window_));
    recovery_end_ = sent_up_to;
    window_ = segment_size_;
  }

 private:
  enum class phase : std::uint8_t { open, fast_recovery, after_timeout };
  static constexpr std::uint32_t largest_window = 1U << 23U;

  void halve(phase next, sequence sent_up_to, std::uint32_t in_flight) noexcept {
    phase_ = next;
    recovery_end_ = sent_up_to;
    threshold_ = std::max(in_flight / 2, 2 * segment_size_);
    duplicates_ = 0;
  }

  std::uint32_t window_ = 0;
  std::uint32_t threshold_ = largest_window;
  std::uint32_t segment_size_ = 0;
  sequence recovery_end_ = 0;
  std::uint8_t duplicates_ = 0;
  phase phase_ = phase::open;
};

}  // namespace cowrk::io::xdp
