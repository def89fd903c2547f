#pragma once

#include <cstddef>
#include <vector>

#include "core/clock.hpp"

namespace cowrk {

struct timer {
  static constexpr std::size_t unscheduled = SIZE_MAX;
  static constexpr std::size_t queued = SIZE_MAX - 1;

  time_point deadline = never;
  std::size_t heap_index = unscheduled;
  /// Its neighbours, if it is queued.
  timer* earlier = nullptr;
  timer* later = nullptr;
};

/// A min-heap of timers that their callers own. Each knows its place, so it can leave early.
/// Timeouts mostly come in the order of their deadlines. Those join a queue instead, in constant time.
class timer_heap {
 public:
  [[nodiscard]] time_point earliest() const noexcept {
    return heap_.empty() && first_ == nullptr ? never : top().deadline;
  }
  [[nodiscard]] timer& top() const noexcept {
    return first_ != nullptr && (heap_.empty() || first_->deadline <= heap_[0]->deadline) ? *first_
                                                                                          : *heap_[0];
  }

  void add(timer& entry);
  /// Does nothing if the timer is not scheduled.
  void remove(timer& entry) noexcept;
  void clear() noexcept;

 private:
  void sift(timer& entry, std::size_t hole) noexcept;

  std::vector<timer*> heap_;
  timer* first_ = nullptr;
  timer* last_ = nullptr;
};

}  // namespace cowrk
