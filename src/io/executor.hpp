#pragma once

#include <cowrk/task.hpp>

#include <cerrno>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/errors.hpp"
#include "core/list_link.hpp"
#include "core/timer_heap.hpp"
#include "io/operation.hpp"
#include "io/options.hpp"
#include "io/timestamps.hpp"
#include "system/cpu.hpp"
#include "system/thread_usage.hpp"

namespace cowrk::io {

class executor;

/// The times that a loop came round much later than it meant to.
struct stall_record {
  duration total{};
  duration longest{};
};

using stall_listener = std::function<void(time_point from, time_point until)>;

/// What an executor with a TCP of its own has counted.
struct packet_counts {
  std::uint64_t retransmissions = 0;
  std::uint64_t receive_gaps = 0;
  /// On this machine, for lack of room or of a route.
  std::uint64_t dropped_frames = 0;
  bool is_zero_copy = false;
};

/// A coroutine that waits for a time, for a notification, or for whichever comes first.
/// Awaiting it gives true if it was notified.
class [[nodiscard]] waiter : private timer, private list_link {
 public:
  waiter(executor& loop, time_point until, list_link* queue = nullptr) noexcept
      : timer{until}, loop_(loop), queue_(queue) {}

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> handle) {
    suspend(handle, detail::cancellation_of(handle));
  }
  // NOLINTNEXTLINE(modernize-use-nodiscard): most waits are only for a time.
  bool await_resume() const {
    running_task = owner_;
    if (owner_ != nullptr && owner_->requested && !notified_) throw task_cancelled{};
    return notified_;
  }

 private:
  friend executor;
  friend class condition;
  void suspend(std::coroutine_handle<> handle, cancellation* owner);
  void wake(bool notified);

  executor& loop_;
  list_link* queue_;
  std::coroutine_handle<> handle_;
  cancellation* owner_ = nullptr;
  bool notified_ = false;
};

/// Holds a socket, and may outlive an executor that runs only once.
class run_resource : public list_link {
 public:
  virtual void close_for_good() = 0;

 protected:
  ~run_resource() = default;
};

/// Runs coroutines on one thread, and is their only source of time and sockets.
/// Create, use and destroy it on that thread.
class executor : public std::enable_shared_from_this<executor> {
 public:
  /// The one whose `run` is going on in this thread, or null.
  static executor* current() noexcept;

  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  virtual ~executor();

  /// Starts `work` in the loop's next iteration. With an `owner`, which must outlive it, it can be cancelled.
  void spawn(task<> work, cancellation* owner = nullptr);
  /// Unwinds the task from where it waits. An operation in the kernel ends first, and if it succeeds after
  /// all, the task goes on to its next wait.
  void cancel(cancellation& owner);
  /// Stops the loop as an exception that escapes a task does.
  void stop_with(std::exception_ptr failure) noexcept;

  /// Runs until every task has ended or `stop` is called, then frees the tasks that are left.
  /// An exception that escapes a task stops the loop and is rethrown here.
  void run();

  /// Nothing is resumed after the calling coroutine suspends.
  void stop() noexcept { stopping_ = true; }
  [[nodiscard]] bool stopping() const noexcept { return stopping_; }

  [[nodiscard]] virtual time_point now() const = 0;
  /// When the loop last came back from waiting. It costs nothing, and is a little behind `now`.
  [[nodiscard]] time_point woke_at() const noexcept { return now_; }

  /// How often the loop has gone round, and looked at its I/O and its timers.
  [[nodiscard]] std::uint64_t turns() const noexcept { return turns_; }
  /// How often every coroutine had gone as far as it could without new I/O or timers.
  [[nodiscard]] std::uint64_t idle_turns() const noexcept { return idle_turns_; }

  waiter sleep_until(time_point until) { return {*this, until}; }
  waiter sleep_for(duration span) { return {*this, now() + span}; }
  /// Lets every other coroutine, and I/O, have a turn.
  waiter yield() { return {*this, time_point{}}; }

  /// Returns after the next idle turn, or at `deadline`.
  task<> await_idle(time_point deadline);
  /// It expires when the `run` that is going on ends.
  [[nodiscard]] std::weak_ptr<const void> this_run() const noexcept { return this_run_; }
  void close_after_run(run_resource& resource) noexcept { resources_.push_back(resource); }

  /// Like `sleep_until`, but the loop wakes early and polls the last stretch. One such sleep at a time.
  waiter sleep_precisely_until(time_point until) {
    precise_deadline_ = until;
    return {*this, until};
  }

  /// The time spent polling with nothing to do: it uses CPU, but is not work.
  [[nodiscard]] duration idle_polling() const noexcept { return idle_polling_; }
  [[nodiscard]] std::uint64_t system_calls() const noexcept { return system_calls_; }
  [[nodiscard]] virtual thread_usage usage() const = 0;
  /// From now on the loop wakes often enough to notice when its thread is stopped, starved or blocked.
  void watch_for_stalls(stall_listener listener = {});
  [[nodiscard]] stall_record stalls() const noexcept { return stalls_; }
  [[nodiscard]] virtual packet_counts packets(bool /*may_wait*/) const { return {}; }

  /// Does ahead of time whatever is slow about a first connect to `server`. It may block, or throw a
  /// setup_error.
  virtual void prepare_for(address_view /*server*/, address_view /*local*/) {}

  // The rest is for the awaitables.

  /// Returns false if the operation is over and its coroutine may go on at once.
  [[gnu::always_inline]] bool begin(operation& op) {
    if (op.owner != nullptr && !enlist(op)) [[unlikely]] {
      op.result = -ECANCELED;
    } else if (op.deadline <= now_) [[unlikely]] {
      op.result = -ETIME;
    } else if (start(op)) {
      if (op.socket != nullptr) slot_of(op) = &op;
      if (op.deadline < next_sweep_) next_sweep_ = op.deadline;
      return true;
    }
    if (++inline_streak_ < max_inline_streak) return false;
    op.socket = nullptr;
    ready_.push_back(op.waiter);
    return true;
  }

  /// Collects the outcome as the coroutine resumes.
  void finish(operation& op) noexcept {
    running_task = op.owner;
    if (op.owner != nullptr) {
      op.owner->pending_operation = nullptr;
      if (std::exchange(op.owner->awaits_kernel, false)) --cancels_in_kernel_;
    }
    if (!op.in_kernel) return;
    op.in_kernel = false;
    op.result = last_result_ == -ECANCELED && op.timed_out ? -ETIME : last_result_;
    detach(op);
  }

  /// A stream socket that is ready to connect to an address of that family, bound to `local` if that is
  /// given.
  virtual result<socket_state*> open_socket(int family, address_view local) = 0;
  /// The same for UDP.
  virtual result<socket_state*> open_datagram_socket(int /*family*/, address_view /*local*/) {
    return system_error(errno = EOPNOTSUPP);
  }
  /// Takes over a non-blocking socket.
  socket_state& adopt(int fd);
  /// Answers a question, or does something and returns zero. `bytes` are for `send_now`.
  virtual std::size_t control(socket_state& socket, socket_call call, std::string_view bytes) = 0;
  /// Null unless the socket has the kernel's timestamps.
  virtual packet_times* times_of(const socket_state& /*socket*/) { return nullptr; }
  /// Ends the socket's pending operations with `cancelled`.
  void cancel(socket_state& socket);
  /// Cancels, then gives up the socket. The descriptor is closed unless the caller keeps it to close.
  void release(socket_state& socket, bool keep_descriptor = false);
  /// Closes a descriptor that the kernel made for an operation that was cut off by shutdown.
  virtual void close_unclaimed(const operation& /*op*/) noexcept {}
  /// Hands queued work to the kernel now.
  virtual void flush() {}
  /// Returns once the sockets that were released are closed, and their addresses free.
  virtual void finish_closes() {}

 protected:
  /// A real clock makes the executor trade some exactness for speed: it looks for passed deadlines at most
  /// once a millisecond, and polls before a precise wake-up. A virtual clock needs neither.
  enum class clock_kind : std::uint8_t { real, simulated };

  executor(const executor_options& options, clock_kind kind);

  /// Returns true if `op` is pending, false if it is over and holds its result.
  virtual bool start(operation& op) = 0;
  /// Submits, waits until `until` at the latest, and dispatches. Returns false if nothing happened.
  /// A time in the past means not to wait.
  virtual bool dispatch(time_point until) = 0;
  virtual void cancel_in_kernel(operation& /*op*/) {}
  virtual void close_socket(socket_state& socket, bool keep_descriptor) = 0;
  /// Returns once the kernel no longer refers to any operation.
  virtual void drain() {}

  /// `dispatch` calls this between waiting and resuming.
  void note_wake_up() { now_ = now(); }
  void resume(std::coroutine_handle<> handle) {
    inline_streak_ = 0;
    handle.resume();
  }
  static void detach(operation& op) noexcept {
    if (op.socket != nullptr) slot_of(op) = nullptr;
    op.socket = nullptr;
  }

  /// Resumes an operation that is not in the kernel.
  void complete(operation& op) {
    detach(op);
    resume(op.waiter);
  }
  void recycle(socket_state& socket) { spare_sockets_.push_back(&socket); }
  [[nodiscard]] bool has_one_task() const noexcept { return tasks_.next()->next() == &tasks_; }
  /// Frees the tasks. A derived destructor calls it, since their sockets close through virtual calls.
  void free_tasks() noexcept;

  buffer_pool buffers_;
  std::deque<socket_state> sockets_;
  int last_result_ = 0;
  std::uint64_t system_calls_ = 0;
  duration idle_polling_{};

 private:
  friend waiter;
  struct root_task;

  /// After this many operations finish inline in a row, the coroutine goes to the back of the queue.
  static constexpr unsigned max_inline_streak = 16;

  static operation*& slot_of(operation& op) { return op.reads() ? op.socket->reader : op.socket->writer; }
  /// Makes `op` its owner's pending operation. Returns false if that task has been cancelled.
  static bool enlist(operation& op) noexcept;
  root_task supervise(task<> work, cancellation* owner);
  void run_ready();
  void wait_for_events();
  void sweep_deadlines();
  void interrupt(operation& op, bool timed_out);

  const std::atomic<bool>* stop_flag_;
  list_link tasks_;
  std::vector<std::coroutine_handle<>> ready_;
  std::vector<std::coroutine_handle<>> resuming_;
  std::vector<socket_state*> spare_sockets_;
  timer_heap timers_;
  std::exception_ptr failure_;
  time_point now_;
  std::uint64_t turns_ = 0;
  time_point next_sweep_ = never;
  time_point next_stop_check_;
  time_point precise_deadline_ = never;
  clock_kind clock_kind_;
  duration wake_margin_;
  stall_record stalls_;
  stall_listener on_stall_;
  unsigned inline_streak_ = 0;
  bool stopping_ = false;
  bool watches_stalls_ = false;
  std::uint64_t idle_turns_ = 0;
  list_link resources_;
  std::size_t cancels_in_kernel_ = 0;
  std::shared_ptr<const void> this_run_;
};

/// A queue of coroutines that wait to be notified, each with a deadline of its own.
class condition {
 public:
  waiter wait(executor& loop, time_point deadline = never) { return {loop, deadline, &waiters_}; }
  [[nodiscard]] bool has_waiters() const noexcept { return waiters_.linked(); }

  /// The longest waiter resumes later in this iteration of the loop.
  void notify_one() {
    if (has_waiters()) static_cast<waiter*>(waiters_.next())->wake(true);
  }
  void notify_all() {
    while (has_waiters()) notify_one();
  }

 private:
  list_link waiters_;
};

/// Throws a setup_error if the kernel refuses that kind of executor.
std::unique_ptr<executor> make_executor(const executor_options& options);

/// Replaces `automatic` by the best kind that works here for that many threads.
/// Returns why that is not io_uring at the queue depth that was asked for, or nothing.
std::string settle_executor(executor_options& options, std::size_t threads = 1);

}  // namespace cowrk::io
