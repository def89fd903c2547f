#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "core/clock.hpp"
#include "system/descriptor.hpp"

// Reads /proc without allocating, so that the child of a fork may do it too.
namespace cowrk {

/// The numbers that name the entries of a folder, such as the processes in /proc.
class numbered_entries {
 public:
  explicit numbered_entries(const char* folder) noexcept;

  /// Nothing after the last one.
  std::optional<int> next() noexcept;

 private:
  descriptor folder_;
  alignas(8) std::array<char, 4096> buffer_{};
  std::size_t read_ = 0;
  std::size_t size_ = 0;
};

struct process_stat {
  pid_t parent = 0;
  /// It only waits for its parent to collect it.
  bool has_ended = false;
  /// The kernel then adds the time of a child that ends to nobody's.
  bool discards_children = false;
  /// Of the children that it has collected, and of theirs, in whole clock ticks.
  duration children_cpu{};
};

/// Nothing if there is no such process.
std::optional<process_stat> stat_of(pid_t process) noexcept;

}  // namespace cowrk
