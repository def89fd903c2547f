#pragma once

#include <cowrk/task.hpp>

#include <deque>
#include <memory>
#include <optional>

namespace cowrk {

namespace detail {

/// A channel's waiting tasks, and the count of its values.
class channel_core {
 public:
  explicit channel_core(std::size_t capacity);
  channel_core(const channel_core&) = delete;
  channel_core& operator=(const channel_core&) = delete;
  ~channel_core();

  /// These give false if the channel's close means that none will come.
  task<bool> await_room();
  task<bool> await_value();
  void note_added();
  void note_taken();

  void close();
  /// The same without the check of the thread, which could throw.
  void abandon() noexcept;
  [[nodiscard]] bool is_closed() const noexcept;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace detail

/// A queue between the tasks of one thread. Any number of them may send and receive.
/// A receive that is cancelled has taken nothing, and a send that is cancelled has added nothing.
template <class T>
class channel {
 public:
  /// `send` waits while that many values are queued. Zero throws a `setup_error`.
  explicit channel(std::size_t capacity) : shared_(std::make_shared<shared>(capacity)) {}
  /// One that was moved from may only be assigned to, or destroyed.
  channel(channel&& other) noexcept = default;
  channel& operator=(channel&& other) noexcept {
    const channel replaced(std::exchange(shared_, std::move(other.shared_)));
    return *this;
  }
  /// Closes it. Tasks may still be waiting on it.
  ~channel() {
    if (shared_) shared_->core.abandon();
  }

  /// Gives false, and drops the value, if the channel is closed.
  task<bool> send(T value) { return send_to(shared_, std::move(value)); }
  /// The oldest value. Empty once the channel is closed and drained.
  task<std::optional<T>> recv() { return recv_from(shared_); }

  /// Ends all sends. What is queued can still be received.
  void close() { shared_->core.close(); }
  [[nodiscard]] bool is_closed() const noexcept { return shared_->core.is_closed(); }
  [[nodiscard]] std::size_t size() const noexcept { return shared_->values.size(); }

 private:
  struct shared {
    explicit shared(std::size_t capacity) : core(capacity) {}

    detail::channel_core core;
    std::deque<T> values;
  };

  explicit channel(std::shared_ptr<shared> own) noexcept : shared_(std::move(own)) {}

  static task<bool> send_to(std::shared_ptr<shared> own, T value) {
    const bool has_room = co_await own->core.await_room();
    if (!has_room) co_return false;
    own->values.push_back(std::move(value));
    own->core.note_added();
    co_return true;
  }

  static task<std::optional<T>> recv_from(std::shared_ptr<shared> own) {
    std::optional<T> taken;
    const bool has_value = co_await own->core.await_value();
    if (!has_value) co_return taken;
    taken.emplace(std::move(own->values.front()));
    own->values.pop_front();
    own->core.note_taken();
    co_return taken;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace cowrk
