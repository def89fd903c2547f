#pragma once

#include <cowrk/task.hpp>

namespace cowrk::io {

struct operation;
class task_group;
class waiter;

}  // namespace cowrk::io

/// Where a task that can be cancelled is suspended, if it is. The task's promise points to it.
struct cowrk::detail::cancellation {
  io::operation* pending_operation = nullptr;
  io::waiter* pending_wait = nullptr;
  io::task_group* pending_group = nullptr;
  /// The one that the task is a member of.
  io::task_group* group = nullptr;
  /// The task that started this one and waits for it, if that can be cancelled.
  cancellation* parent = nullptr;
  /// Whatever the spawner wants to know of the task, and of those below it.
  void* label = nullptr;
  /// Whether it runs beside other members of its group.
  bool has_siblings = false;
  bool requested = false;
  /// The kernel has yet to give its operation back.
  bool awaits_kernel = false;
};

namespace cowrk::io {

using detail::cancellation;

/// That of the task that this thread is running. Every awaitable sets it as it resumes.
inline constinit thread_local cancellation* running_task = nullptr;

/// Thrown at the point where a cancelled task waits, to unwind it. Only the executor may catch it for good.
struct task_cancelled {};

/// Awaits a task without handing it the awaiter's cancellation, so that it runs to its end.
class [[nodiscard]] shielded {
 public:
  explicit shielded(task<> work) noexcept : work_(std::move(work)) {}

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  bool await_suspend(std::coroutine_handle<> parent) {
    awaiter_ = std::exchange(running_task, nullptr);
    return work_.await_suspend(parent);
  }
  void await_resume() {
    running_task = awaiter_;
    work_.await_resume();
  }

 private:
  task<> work_;
  cancellation* awaiter_ = nullptr;
};

}  // namespace cowrk::io
