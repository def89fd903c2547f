#pragma once

#include <cstddef>
#include <vector>

#include "core/clock.hpp"

namespace cowrk {

struct timer {
  static constexpr std::size_t unscheduled = SIZE_MAX;

  time_point deadline = never;
  std::size_t heap_index = unscheduled;
};

/// A min-heap of timers that their callers own. Each knows its place, so it can leave early.
class timer_heap {
 public:
  [[nodiscard]] time_point earliest() const noexcept { return heap_.empty() ? never : heap_[0]->deadline; }
  [[nodiscard]] timer& top() const noexcept { return *heap_[0]; }

  void add(timer& entry);
  /// Does nothing if the timer is not scheduled.
  void remove(timer& entry) noexcept;
  void clear() noexcept;

 private:
  void sift(timer& entry, std::size_t hole) noexcept;

  std::vector<timer*> heap_;
};

}  // namespace cowrk
