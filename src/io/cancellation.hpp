#pragma once

#include <cowrk/task.hpp>

namespace cowrk::io {

struct operation;
class waiter;

}  // namespace cowrk::io

/// Where a task that can be cancelled is suspended, if it is. The task's promise points to it.
struct cowrk::detail::cancellation {
  io::operation* pending_operation = nullptr;
  io::waiter* pending_wait = nullptr;
  bool requested = false;
};

namespace cowrk::io {

using detail::cancellation;

/// Thrown at the point where a cancelled task waits, to unwind it. Only the executor may catch it for good.
struct task_cancelled {};

/// Awaits a task without handing it the awaiter's cancellation, so that it runs to its end.
class [[nodiscard]] shielded {
 public:
  explicit shielded(task<> work) noexcept : work_(std::move(work)) {}

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  bool await_suspend(std::coroutine_handle<> parent) { return work_.await_suspend(parent); }
  void await_resume() { work_.await_resume(); }

 private:
  task<> work_;
};

}  // namespace cowrk::io
