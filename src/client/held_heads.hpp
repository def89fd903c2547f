#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/clock.hpp"

namespace cowrk::client {

/// Keeps the heads of one thread's responses until those have ended, and it is known whether they were slow.
/// The memory is used again, so a connection has none of its own for this.
class held_heads {
 public:
  /// Zero stands for none.
  using key = std::uint16_t;

  struct response {
    /// Up to `sampled_request::head_size`, in whole lines.
    std::string head;
    time_point came_at;
    unsigned status = 0;
    bool lacks_fields = false;
    /// It was the first to name a group, or a metric of Server-Timing.
    bool brought_name = false;
    std::uint64_t body_size = 0;
  };

  /// Gives zero if too many are held.
  key hold(std::string_view head);
  response& operator[](key held) noexcept { return all_[held - 1U]; }
  void release(key& held) {
    if (held != 0) free_.push_back(std::exchange(held, 0));
  }

  /// HTTP/2 and HTTP/3 put a head together only if it is wanted, and one is wanted just in case its body is
  /// slow. Whether there is time for that.
  bool can_afford_one(time_point now) noexcept {
    if (now < affordable_from_) return false;
    affordable_from_ = std::max(affordable_from_, now - longest_burst) + gap;
    return true;
  }

 private:
  static constexpr duration gap = std::chrono::microseconds(50);
  static constexpr duration longest_burst = 1000 * gap;

  std::vector<response> all_;
  std::vector<key> free_;
  time_point affordable_from_;
};

}  // namespace cowrk::client
