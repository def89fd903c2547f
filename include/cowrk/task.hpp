#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace cowrk {

template <class T = void>
class task;

/// Not part of the API: names in here may change in any release.
namespace detail {

struct cancellation;

void* allocate_frame(std::size_t size);
void free_frame(void* frame, std::size_t size) noexcept;

struct promise_base {
  struct resume_parent {
    [[nodiscard]] bool await_ready() const noexcept { return false; }
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
      const std::coroutine_handle<> next = self.promise().parent;
      if (next) return next;
      return std::noop_coroutine();
    }
    void await_resume() const noexcept {}
  };

  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its match.
  static void* operator new(std::size_t size) { return allocate_frame(size); }
  static void operator delete(void* frame, std::size_t size) noexcept { free_frame(frame, size); }

  std::suspend_always initial_suspend() noexcept { return {}; }
  resume_parent final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { exception = std::current_exception(); }

  std::coroutine_handle<> parent;
  std::exception_ptr exception;
  /// A task takes it over from the one that awaits it. Null if it cannot be cancelled.
  cancellation* cancelled_by = nullptr;
};

template <class Promise>
cancellation* cancellation_of(std::coroutine_handle<Promise> coroutine) noexcept {
  if constexpr (std::is_base_of_v<promise_base, Promise>) {
    return coroutine.promise().cancelled_by;
  } else {
    return nullptr;
  }
}

template <class T>
struct promise : promise_base {
  task<T> get_return_object() noexcept;
  void return_value(T returned) { value.emplace(std::move(returned)); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a task ends with a value or an exception.
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct promise<void> : promise_base {
  task<> get_return_object() noexcept;
  void return_void() const noexcept {}
  void take() const noexcept {}
};

}  // namespace detail

/// A coroutine that starts when it is awaited and gives its value, or its exception, to the awaiter.
template <class T>
class [[nodiscard]] task {
 public:
  using promise_type = detail::promise<T>;

  task(task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  task& operator=(task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~task() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool await_ready() const noexcept { return false; }

  // A plain call keeps the stack flat when tasks finish at once; symmetric transfer does not at -O0.
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent) {
    handle_.promise().cancelled_by = detail::cancellation_of(parent);
    handle_.resume();
    if (handle_.done()) return false;
    handle_.promise().parent = parent;
    return true;
  }

  T await_resume() {
    if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
    return handle_.promise().take();
  }

 private:
  friend promise_type;
  explicit task(std::coroutine_handle<promise_type> handle) noexcept : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

template <class T>
task<T> detail::promise<T>::get_return_object() noexcept {
  return task<T>(std::coroutine_handle<promise>::from_promise(*this));
}

inline task<> detail::promise<void>::get_return_object() noexcept {
  return task<>(std::coroutine_handle<promise>::from_promise(*this));
}

namespace detail {

template <class T>
using value_of = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/// Lets code that knows no types run a task of any type.
template <class T>
task<> keep_value(task<T> work, std::optional<value_of<T>>& value) {
  if constexpr (std::is_void_v<T>) {
    co_await work;
    value.emplace();
  } else {
    T returned = co_await work;
    value.emplace(std::move(returned));
  }
}

}  // namespace detail
}  // namespace cowrk
