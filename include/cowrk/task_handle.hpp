#pragma once

#include <cowrk/task.hpp>

#include <memory>
#include <stdexcept>

namespace cowrk {

/// Thrown by `join` if the task was cancelled before it had a value.
class cancelled_error : public std::runtime_error {
 public:
  cancelled_error() : std::runtime_error("join: the task was cancelled, so it has no value") {}
};

namespace detail {

/// The right to a spawned task's outcome. Once it is gone, the task is detached.
struct task_claim;

void cancel(task_claim& claim);
bool has_ended(const task_claim& claim) noexcept;
/// Gives false if the task was cancelled, or throws its exception.
task<bool> await_end(task_claim* claim);
[[noreturn]] void refuse_second_join();

template <class T>
using shared_value = std::shared_ptr<std::optional<value_of<T>>>;

template <class T>
task<> share_value(task<T> work, shared_value<T> value) {
  task<> kept = keep_value(std::move(work), *value);
  co_await kept;
}

template <class T>
task<T> join(std::shared_ptr<task_claim> claim, shared_value<T> value) {
  [[maybe_unused]] const bool is_complete = co_await await_end(claim.get());
  if constexpr (!std::is_void_v<T>) {
    if (!is_complete) throw cancelled_error();
    std::optional<T>& kept = *value;
    if (!kept) refuse_second_join();
    T taken = std::move(*kept);
    kept.reset();
    co_return taken;
  }
}

}  // namespace detail

/// What `spawn` gives. Dropping it detaches the task, which runs on. An exception of the task waits for
/// `join`, and ends the run if nobody takes it.
template <class T = void>
class task_handle {
 public:
  task_handle() noexcept = default;
  /// For `spawn`: `start` runs a task, and gives its claim.
  template <class Start>
  task_handle(task<T> work, Start start)
      : value_(std::make_shared<std::optional<detail::value_of<T>>>()),
        claim_(start(detail::share_value<T>(std::move(work), value_))) {}
  task_handle(task_handle&& other) noexcept = default;
  task_handle& operator=(task_handle&& other) noexcept = default;
  ~task_handle() = default;

  /// Waits for the task's end, and gives its value once. If it was cancelled, a task without a value just
  /// ends, and any other throws a `cancelled_error`. Cancelling the wait leaves the task running.
  task<T> join() { return detail::join<T>(claim_, value_); }

  /// Unwinds the task from where it waits. That is over once `join` returns.
  void cancel() {
    if (claim_) detail::cancel(*claim_);
  }

  [[nodiscard]] bool done() const noexcept { return !claim_ || detail::has_ended(*claim_); }

 private:
  detail::shared_value<T> value_;
  std::shared_ptr<detail::task_claim> claim_;
};

}  // namespace cowrk
