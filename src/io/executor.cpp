#include "io/executor.hpp"

#include <algorithm>

#include "core/frame_pool.hpp"
#include "io/task_group.hpp"

namespace cowrk::io {

using namespace std::chrono_literals;

namespace {
thread_local executor* running_executor = nullptr;
}  // namespace

void waiter::suspend(std::coroutine_handle<> handle, cancellation* owner) {
  handle_ = handle;
  owner_ = owner;
  if (owner_ != nullptr) {
    owner_->pending_wait = this;
    if (owner_->requested) {
      wake(false);
      return;
    }
  }
  if (queue_ != nullptr) queue_->push_back(*this);
  if (deadline != never) loop_.timers_.add(*this);
}

void waiter::wake(bool notified) {
  notified_ = notified;
  if (owner_ != nullptr) owner_->pending_wait = nullptr;
  unlink();
  loop_.timers_.remove(*this);
  loop_.ready_.push_back(handle_);
}

/// The outermost frame of a spawned task. It frees itself when the task ends.
struct executor::root_task {
  struct promise_type : detail::promise_base, list_link {
    root_task get_return_object() { return {this}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() const noexcept {}
    auto handle() { return std::coroutine_handle<promise_type>::from_promise(*this); }
  };

  promise_type* promise;
};

executor::executor(const executor_options& options, clock_kind kind)
    : buffers_(options.recv_buffer),
      stop_flag_(options.stop_flag),
      clock_kind_(kind),
      wake_margin_(kind == clock_kind::real ? 60us : 0us) {}

executor::~executor() { trim_frame_pool(); }

executor::root_task executor::supervise(task<> work, cancellation* owner) {
  running_task = owner;
  try {
    co_await work;
  } catch (const task_cancelled&) {
    co_return;
  } catch (...) {
    stop_with(std::current_exception());
  }
}

void executor::stop_with(std::exception_ptr failure) noexcept {
  if (!failure_) failure_ = std::move(failure);
  stop();
}

void executor::spawn(task<> work, cancellation* owner) {
  root_task::promise_type& root = *supervise(std::move(work), owner).promise;
  root.cancelled_by = owner;
  tasks_.push_back(root);
  ready_.push_back(root.handle());
}

bool executor::enlist(operation& op) noexcept {
  // A close that was cancelled would leak its descriptor.
  if (op.code == op_code::close) return true;
  op.owner->pending_operation = &op;
  return !op.owner->requested;
}

void executor::cancel(cancellation& owner) {
  if (std::exchange(owner.requested, true) || stopping_) return;
  if (owner.pending_wait != nullptr) owner.pending_wait->wake(false);
  if (owner.pending_group != nullptr) owner.pending_group->cancel();
  // An operation that has ended, and only waits to be resumed, no longer has a socket.
  operation* const op = owner.pending_operation;
  if (op == nullptr || (!op->in_kernel && op->socket == nullptr)) return;
  owner.awaits_kernel = op->in_kernel;
  if (op->in_kernel) ++cancels_in_kernel_;
  interrupt(*op, false);
}

task<> executor::await_idle(time_point deadline) {
  for (const std::uint64_t before = idle_turns_; idle_turns_ == before && now_ < deadline;) {
    co_await yield();
  }
}

executor* executor::current() noexcept { return running_executor; }

void executor::run() {
  executor* const outer = std::exchange(running_executor, this);
  cancellation* const outer_task = running_task;
  now_ = now();
  this_run_ = std::make_shared<char>();
  while (true) {
    run_ready();
    if (stopping_ || !tasks_.linked()) break;
    ++turns_;
    if (ready_.empty() && cancels_in_kernel_ == 0) ++idle_turns_;
    wait_for_events();
    while (timers_.earliest() <= now_) static_cast<waiter&>(timers_.top()).wake(false);
    if (next_sweep_ <= now_) sweep_deadlines();
  }
  free_tasks();
  this_run_.reset();
  running_executor = outer;
  running_task = outer_task;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void executor::run_ready() {
  // A few rounds let a chain of wake-ups share one submission, yet I/O and timers are never starved.
  for (int round = 0; round < 3 && !ready_.empty(); ++round) {
    resuming_.swap(ready_);
    for (const std::coroutine_handle<> handle : resuming_) {
      if (!stopping_) resume(handle);
    }
    resuming_.clear();
  }
}

void executor::watch_for_stalls(stall_listener listener) {
  on_stall_ = std::move(listener);
  watches_stalls_ = clock_kind_ == clock_kind::real;
  stalls_ = {};
  now_ = now();
}

void executor::wait_for_events() {
  constexpr duration shortest_stall = 10ms;
  const time_point last_round = now_;
  time_point until = std::min(timers_.earliest(), next_sweep_);
  if (watches_stalls_) until = std::min(until, last_round + shortest_stall);
  if (stop_flag_ != nullptr) {
    if (stop_flag_->load(std::memory_order_relaxed)) {
      stop();
      return;
    }
    if (next_stop_check_ <= now_) next_stop_check_ = now_ + 100ms;
    until = std::min(until, next_stop_check_);
  }

  const bool precise = precise_deadline_ != never && precise_deadline_ - wake_margin_ < until;
  if (precise) {
    until = precise_deadline_ - wake_margin_;
    now_ = now();
  }
  const time_point before = now_;
  const bool waits = ready_.empty() && until > before;
  const bool spins = precise && ready_.empty() && !waits;
  const bool dispatched = dispatch(waits ? until : time_point{});
  now_ = now();

  const duration overdue = now_ - (waits ? until : last_round);
  if (overdue > shortest_stall && watches_stalls_) [[unlikely]] {
    stalls_ = {stalls_.total + overdue, std::max(stalls_.longest, overdue)};
    // It may have begun at any time since the last round.
    if (on_stall_) on_stall_(last_round, now_);
  }
  if (spins && !dispatched) idle_polling_ += now_ - before;
  if (precise && waits && !dispatched && now_ >= until) {
    // The margin settles where nine wake-ups in ten are in time.
    wake_margin_ += now_ > precise_deadline_ ? 1800ns : -200ns;
    wake_margin_ = std::clamp<duration>(wake_margin_, 5us, 150us);
  }
  if (precise_deadline_ <= now_) precise_deadline_ = never;
}

void executor::sweep_deadlines() {
  time_point earliest = never;
  for (const socket_state& socket : sockets_) {
    for (operation* op : {socket.reader, socket.writer}) {
      if (op == nullptr || op->timed_out) continue;
      if (op->deadline <= now_) {
        interrupt(*op, true);
      } else {
        earliest = std::min(earliest, op->deadline);
      }
    }
  }
  // A sweep visits every socket, so the more there are, the less often it may run.
  const duration pause = 1ms + 2us * static_cast<std::int64_t>(sockets_.size());
  next_sweep_ = clock_kind_ == clock_kind::real ? std::max(earliest, now_ + pause) : earliest;
}

void executor::interrupt(operation& op, bool timed_out) {
  op.timed_out = op.timed_out || timed_out;
  if (op.in_kernel) {
    cancel_in_kernel(op);
    return;
  }
  op.result = timed_out ? -ETIME : -ECANCELED;
  detach(op);
  ready_.push_back(op.waiter);
}

socket_state& executor::adopt(int fd) {
  if (spare_sockets_.empty()) spare_sockets_.push_back(&sockets_.emplace_back());
  socket_state& socket = *spare_sockets_.back();
  spare_sockets_.pop_back();
  socket = {.fd = fd};
  return socket;
}

void executor::cancel(socket_state& socket) {
  for (operation* op : {socket.reader, socket.writer}) {
    if (op != nullptr) interrupt(*op, false);
  }
}

void executor::release(socket_state& socket, bool keep_descriptor) {
  cancel(socket);
  for (operation* op : {socket.reader, socket.writer}) {
    if (op != nullptr) detach(*op);
  }
  close_socket(socket, keep_descriptor);
}

void executor::free_tasks() noexcept {
  stopping_ = true;
  cancellation* const outer_task = std::exchange(running_task, nullptr);
  drain();
  timers_.clear();
  for (socket_state& socket : sockets_) socket.reader = socket.writer = nullptr;
  // The newest first, since a task may use what the one that spawned it owns.
  while (tasks_.linked()) static_cast<root_task::promise_type*>(tasks_.previous())->handle().destroy();
  while (resources_.linked()) {
    auto& left = *static_cast<run_resource*>(resources_.next());
    left.unlink();
    left.close_for_good();
  }
  drain();
  ready_.clear();
  cancels_in_kernel_ = 0;
  precise_deadline_ = next_sweep_ = never;
  stopping_ = false;
  running_task = outer_task;
}

}  // namespace cowrk::io
