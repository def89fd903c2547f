#pragma once

#include "io/task_group.hpp"

namespace cowrk::io {

/// Awaited just before a task takes something that it cannot give back, or begins what it cannot undo.
/// It unwinds a task that is cancelled, and suspends one only while a race holds it. A task that gets past
/// it, and ends without waiting again, is sure to win every race that it is in.
class [[nodiscard]] checkpoint {
 public:
  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> handle) {
    const cancellation* const own = detail::cancellation_of(handle);
    if (own == nullptr || (!own->requested && task_group::holder_of(*own) == nullptr)) [[likely]]
      return false;
    return release_.emplace(task_group::await_release(*own)).await_suspend(handle);
  }
  void await_resume() {
    if (release_) release_->await_resume();
  }

 private:
  std::optional<task<>> release_;
};

}  // namespace cowrk::io
