#pragma once

#include <cstdint>

#include "core/clock.hpp"

namespace cowrk::client {

/// Counts those who are inside something, and adds up their time there.
class occupancy {
 public:
  void enter(time_point now) noexcept {
    ++count_;
    total_ -= ticks(now);
  }
  void leave(time_point now) noexcept {
    --count_;
    total_ += ticks(now);
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  /// It may wrap around, so only the difference of two readings means anything.
  [[nodiscard]] std::uint64_t nanoseconds(time_point now) const noexcept {
    return total_ + count_ * ticks(now);
  }

 private:
  static std::uint64_t ticks(time_point when) noexcept {
    return static_cast<std::uint64_t>(when.time_since_epoch().count());
  }

  std::uint64_t count_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace cowrk::client
