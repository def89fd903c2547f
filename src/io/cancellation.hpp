#pragma once

#include <cowrk/task.hpp>

#include <cstdint>

namespace cowrk::io {

struct operation;
class task_group;
class waiter;

enum class cancel_cause : std::uint8_t { request, deadline };

}  // namespace cowrk::io

/// Where a task that can be cancelled is suspended, if it is. The task's promise points to it.
struct cowrk::detail::cancellation {
  io::operation* pending_operation = nullptr;
  io::waiter* pending_wait = nullptr;
  io::task_group* pending_group = nullptr;
  /// The one that the task is a member of.
  io::task_group* group = nullptr;
  bool requested = false;
  io::cancel_cause cause = io::cancel_cause::request;
  /// The kernel has yet to give its operation back.
  bool awaits_kernel = false;
};

namespace cowrk::io {

using detail::cancellation;

/// Thrown at the point where a cancelled task waits, to unwind it. Only the executor may catch it for good.
struct task_cancelled {};

/// Gives the awaiting task's cancellation, or null if it cannot be cancelled. It never suspends.
class [[nodiscard]] own_cancellation {
 public:
  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> handle) noexcept {
    found_ = detail::cancellation_of(handle);
    return false;
  }
  [[nodiscard]] cancellation* await_resume() const noexcept { return found_; }

 private:
  cancellation* found_ = nullptr;
};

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
