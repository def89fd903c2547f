#pragma once

#include <algorithm>
#include <vector>

#include "io/cancellation.hpp"

// Which of a user's tasks is running, and so what its requests belong to.
namespace cowrk::detail {

/// What a task that a user has spawned takes along. It is the task's label.
struct spawn_origin {
  std::uint64_t iteration = 0;
  /// The serials of the transactions that its spawner was in.
  std::vector<std::uint64_t> transactions;
  std::uint64_t running_calls = 0;
};

/// Of the spawned task that the running one is, or is a part of. Null for the scenario itself.
inline spawn_origin* running_origin() noexcept {
  const io::cancellation* each = io::running_task;
  while (each != nullptr && each->label == nullptr) each = each->parent;
  return each != nullptr ? static_cast<spawn_origin*>(each->label) : nullptr;
}

/// A user's transactions that have begun and not ended.
class running_transactions {
 public:
  /// Begins one for the running task, and gives its serial.
  std::uint64_t add(std::size_t index) {
    // A task that is alone in its group, as under a timeout, acts for its parent.
    const io::cancellation* branch = io::running_task;
    while (branch != nullptr && !branch->has_siblings && branch->label == nullptr) branch = branch->parent;
    all_.insert(std::ranges::lower_bound(all_, index, {}, &entry::index), {index, ++serial_, branch});
    return serial_;
  }
  void remove(std::uint64_t serial) noexcept { all_.erase(std::ranges::find(all_, serial, &entry::serial)); }

  /// Those that the running task is in: their indexes in order and each once, or their serials.
  void list_indexes(std::vector<std::size_t>& into) const {
    into.clear();
    for (const entry& each : all_) {
      if (covers_running_task(each) && (into.empty() || into.back() != each.index))
        into.push_back(each.index);
    }
  }
  [[nodiscard]] std::vector<std::uint64_t> serials() const {
    std::vector<std::uint64_t> found;
    for (const entry& each : all_) {
      if (covers_running_task(each)) found.push_back(each.serial);
    }
    return found;
  }

 private:
  struct entry {
    std::size_t index;
    std::uint64_t serial;
    /// The task that began it, or null for the scenario itself. It is only compared, so it may be gone.
    const io::cancellation* branch;
  };

  static bool covers_running_task(const entry& begun) {
    for (const io::cancellation* each = io::running_task; each != nullptr; each = each->parent) {
      if (each == begun.branch) return true;
      if (const auto* const origin = static_cast<const spawn_origin*>(each->label))
        return std::ranges::count(origin->transactions, begun.serial) > 0;
    }
    return begun.branch == nullptr;
  }

  std::vector<entry> all_;
  std::uint64_t serial_ = 0;
};

}  // namespace cowrk::detail
