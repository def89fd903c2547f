#include "io/uring/uring_executor.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "core/errors.hpp"
#include "io/kernel_executor.hpp"
#include "io/uring/alarm.hpp"
#include "io/uring/ring.hpp"
#include "system/descriptor.hpp"

namespace cowrk::io {
namespace {

// user_data is a coroutine handle if its low bit is clear. Otherwise it is the address of the socket
// that owns a multishot operation, or one of these two: an SQE whose outcome nobody awaits, and the alarm.
constexpr std::uint64_t tag_bit = 1;
constexpr std::uint64_t unawaited = tag_bit;
constexpr std::uint64_t ringing = 2 | tag_bit;

/// Completions handled between submissions. A request that waits in the queue has that wait in its latency.
constexpr unsigned batch_limit = 64;
/// A socket that nobody reads may hold this many ring buffers before its multishot read is stopped.
constexpr unsigned queued_buffer_limit = 8;

std::uint64_t user_data_of(const operation& op) {
  return reinterpret_cast<std::uintptr_t>(op.waiter.address());
}
std::uint64_t user_data_of(const socket_state& socket) {
  return reinterpret_cast<std::uintptr_t>(&socket) | tag_bit;
}

template <class T>
T* pointer_in(std::uint64_t user_data) {
  return reinterpret_cast<T*>(user_data & ~tag_bit);  // NOLINT(performance-no-int-to-ptr)
}

unsigned clamped(std::size_t size) { return static_cast<unsigned>(std::min<std::size_t>(size, INT_MAX)); }

void prepare_file_operation(io_uring_sqe* sqe, const operation& op) {
  const auto& file = *static_cast<const file_arguments*>(op.data);
  switch (op.code) {
    case op_code::open:
      io_uring_prep_openat2(sqe, file.fd, file.path, static_cast<open_how*>(file.memory));
      break;
    case op_code::statx:
      io_uring_prep_statx(sqe, file.fd, file.path, AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE,
                          static_cast<struct statx*>(file.memory));
      break;
    case op_code::read:
      io_uring_prep_read(sqe, file.fd, file.memory, clamped(op.size),
                         static_cast<std::uint64_t>(file.offset));
      break;
    default: io_uring_prep_splice(sqe, file.fd, file.offset, file.destination, -1, clamped(op.size), 0);
  }
}

class uring_executor final : public kernel_executor {
 public:
  explicit uring_executor(const executor_options& options)
      : kernel_executor(options),
        ring_(options),
        provided_(ring_, options),
        batched_(options.kind != executor_kind::uring_unbatched),
        kernel_polls_(options.sqpoll_idle.has_value()) {}
  uring_executor(const uring_executor&) = delete;
  uring_executor& operator=(const uring_executor&) = delete;
  ~uring_executor() override { free_tasks(); }

  void flush() override {
    if (io_uring_sq_ready(ring_.get()) == 0) return;
    if (!kernel_polls_) ++system_calls_;
    io_uring_submit(ring_.get());
  }

  /// A read that is cancelled holds its socket until the ring's deferred work has run.
  void finish_closes() override {
    ++system_calls_;
    io_uring_submit_and_get_events(ring_.get());
  }

  [[nodiscard]] thread_usage usage() const override {
    thread_usage used = thread_usage::now();
    if (kernel_polls_) used.sqpoll_busy = sqpoll_busy_time(ring_.fd());
    return used;
  }

  void close_unclaimed(const operation& op) noexcept override {
    const auto found = cut_off_results_.find(user_data_of(op));
    if (found != cut_off_results_.end()) ::close(found->second);
  }

 private:
  bool start(operation& op) override {
    if (!op.reads()) {
      submit(op);
      return true;
    }
    socket_state& socket = *op.socket;
    if (socket.armed && socket.queued == 0 && op.code == op_code::recv) [[likely]]
      return true;
    if (is_polled(socket)) [[unlikely]]
      return socket.armed || start_polled(op);
    if (take_queued(op)) return false;
    if (op.code == op_code::discard) socket.oneshot = true;
    if (socket.armed) {
      if (socket.oneshot) disarm(socket);
    } else if (socket.oneshot || !provided_.usable()) {
      submit(op);
    } else {
      arm(socket, op.code == op_code::accept);
    }
    return true;
  }

  /// The ring only polls these, in the place of a multishot read. The timestamp of a send would wake a recv
  /// again and again until the error queue is read, and a batch of datagrams needs too much memory to set
  /// aside.
  static bool is_polled(const socket_state& socket) { return socket.timestamped || socket.is_datagram; }

  bool start_polled(operation& op) {
    if (op.socket->is_datagram ? op.socket->readable && read_datagrams(op) : read_timestamped(op))
      return false;
    io_uring_sqe* sqe = next_sqe();
    io_uring_prep_poll_add(sqe, op.socket->fd, POLLIN);
    op.socket->armed = true;
    queue(sqe, user_data_of(*op.socket));
    return true;
  }

  /// Gives a reader what a multishot operation has already delivered.
  bool take_queued(operation& op) {
    socket_state& socket = *op.socket;
    if (socket.queued > 0) {
      op.received = provided_.dequeue(socket);
      op.result = static_cast<int>(op.received.size());
      return true;
    }
    if (socket.listening && !accepted_[&socket].empty()) {
      op.result = accepted_[&socket].front().release();
      accepted_[&socket].pop_front();
      return true;
    }
    op.result = -std::exchange(socket.pending_error, 0);
    return op.result != 0 || socket.hung_up;
  }

  io_uring_sqe* next_sqe() {
    io_uring_sqe* sqe = io_uring_get_sqe(ring_.get());
    while (sqe == nullptr) [[unlikely]] {
      flush();
      if (kernel_polls_) io_uring_sqring_wait(ring_.get());
      sqe = io_uring_get_sqe(ring_.get());
    }
    return sqe;
  }

  void queue(io_uring_sqe* sqe, std::uint64_t user_data) {
    sqe->user_data = user_data;
    if (user_data == unawaited) {
      sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
    } else {
      ++in_flight_;
    }
    if (!batched_) flush();
  }

  void submit(operation& op) {
    io_uring_sqe* sqe = next_sqe();
    const int fd = op.socket != nullptr ? op.socket->fd : -1;
    switch (op.code) {
      case op_code::send:
        io_uring_prep_send(sqe, fd, op.data, clamped(op.size),
                           MSG_NOSIGNAL | (op.more_follows ? MSG_MORE : 0));
        break;
      case op_code::send_datagrams:
        io_uring_prep_sendmsg(sqe, fd, static_cast<const msghdr*>(op.data), 0);
        break;
      case op_code::recv:
        op.received = buffers_.take();
        io_uring_prep_recv(sqe, fd, op.received.data(), std::min(op.size, buffers_.buffer_size()), 0);
        break;
      case op_code::discard: io_uring_prep_recv(sqe, fd, nullptr, clamped(op.size), MSG_TRUNC); break;
      case op_code::accept:
        io_uring_prep_accept(sqe, fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        break;
      case op_code::connect:
        io_uring_prep_connect(sqe, fd, static_cast<const sockaddr*>(op.data),
                              static_cast<socklen_t>(op.size));
        break;
      case op_code::writable: io_uring_prep_poll_add(sqe, fd, POLLOUT); break;
      case op_code::close: io_uring_prep_close(sqe, static_cast<int>(op.size)); break;
      case op_code::nop: io_uring_prep_nop(sqe); break;
      default: prepare_file_operation(sqe, op);
    }
    op.in_kernel = true;
    queue(sqe, user_data_of(op));
  }

  void arm(socket_state& socket, bool listening) {
    io_uring_sqe* sqe = next_sqe();
    if (listening) {
      io_uring_prep_multishot_accept(sqe, socket.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    } else {
      io_uring_prep_recv_multishot(sqe, socket.fd, nullptr, 0, 0);
      sqe->flags |= IOSQE_BUFFER_SELECT;
      sqe->buf_group = 0;
    }
    socket.listening = listening;
    socket.armed = true;
    socket.has_delivered = false;
    queue(sqe, user_data_of(socket));
  }

  void disarm(socket_state& socket) {
    if (!std::exchange(socket.disarming, true)) queue_cancel(user_data_of(socket), 0);
  }

  void queue_cancel(std::uint64_t user_data, int flags) {
    io_uring_sqe* sqe = next_sqe();
    io_uring_prep_cancel64(sqe, user_data, flags);
    queue(sqe, unawaited);
  }

  void cancel_in_kernel(operation& op) override { queue_cancel(user_data_of(op), 0); }

  void close_socket(socket_state& socket, bool keep_descriptor) override {
    while (socket.queued > 0) provided_.dequeue(socket);
    if (socket.listening) accepted_.erase(&socket);
    // An armed socket's slot is reused only after its last CQE, so a late one cannot reach a new socket.
    if (socket.armed) {
      disarm(socket);
    } else {
      recycle(socket);
    }
    const int fd = std::exchange(socket.fd, -1);
    if (keep_descriptor) return;
    // Through the ring, so that SQEs still in the queue cannot meet a reused descriptor number.
    io_uring_sqe* sqe = next_sqe();
    io_uring_prep_close(sqe, fd);
    queue(sqe, unawaited);
  }

  [[nodiscard]] bool watches(const socket_state& socket) const override { return socket.armed; }

  bool dispatch(time_point until) override {
    const bool had_submissions = io_uring_sq_ready(ring_.get()) > 0;
    enter(until);
    note_wake_up();
    unsigned handled = 0;
    for (const unsigned limit = batched_ ? batch_limit : 1; handled < limit && !stopping(); ++handled) {
      prefetch_ahead();
      if (!dispatch_next()) break;
    }
    return handled > 0 || had_submissions;
  }

  void enter(time_point until) {
    io_uring* const uring = ring_.get();
    if (io_uring_cq_ready(uring) > 0) {
      flush();
      return;
    }
    int status = 0;
    ++system_calls_;
    if (until == time_point{}) {
      status = io_uring_submit_and_get_events(uring);
    } else if (kernel_polls_) {
      // The alarm would keep the kernel's thread from ever being idle.
      __kernel_timespec timeout = ring_time_left(until);
      io_uring_cqe* first = nullptr;
      status = io_uring_submit_and_wait_timeout(uring, &first, 1, &timeout, nullptr);
    } else {
      status = wait_with_alarm(until);
    }
    const bool passing = status == -ETIME || status == -EINTR || status == -EBUSY || status == -EAGAIN;
    if (status < 0 && !passing)
      fail("io_uring is not available: io_uring_enter: {}", describe_errno(-status));
  }

  int wait_with_alarm(time_point until) {
    io_uring* const uring = ring_.get();
    if (!alarm_.rings_by(until)) {
      // Behind other SQEs, its time would start only once the kernel has done those.
      if (io_uring_sq_ready(uring) > 0) {
        const int status = io_uring_submit_and_get_events(uring);
        if (status < 0 || io_uring_cq_ready(uring) > 0) return status;
        ++system_calls_;
      }
      alarm_.set(next_sqe(), until, unawaited);
    }
    return io_uring_submit_and_wait(uring, 1);
  }

  /// The socket whose multishot operation posted the CQE that many places ahead, if there is one.
  const socket_state* socket_ahead(unsigned places) {
    io_uring* const uring = ring_.get();
    if (io_uring_cq_ready(uring) <= places) return nullptr;
    const std::uint64_t user_data =
        uring->cq.cqes[(*uring->cq.khead + places) & uring->cq.ring_mask].user_data;
    return (user_data & tag_bit) != 0 && user_data > ringing ? pointer_in<socket_state>(user_data) : nullptr;
  }

  [[gnu::always_inline]] void prefetch_ahead() {
    if (const socket_state* later = socket_ahead(6)) __builtin_prefetch(later, 1);
    if (const socket_state* soon = socket_ahead(2)) soon->prefetch_for_reader();
  }

  /// Null if there is none. The alarm is no event: it only ends a wait.
  const io_uring_cqe* next_event() {
    io_uring* const uring = ring_.get();
    for (; io_uring_cq_ready(uring) > 0; io_uring_cq_advance(uring, 1)) {
      const io_uring_cqe& cqe = uring->cq.cqes[*uring->cq.khead & uring->cq.ring_mask];
      if (cqe.user_data != ringing) [[likely]]
        return &cqe;
      alarm_.note_ringing();
    }
    return nullptr;
  }

  bool dispatch_next() {
    const io_uring_cqe* const cqe = next_event();
    if (cqe == nullptr) return false;
    const std::uint64_t user_data = cqe->user_data;
    const int result = cqe->res;
    const unsigned flags = cqe->flags;
    io_uring_cq_advance(ring_.get(), 1);

    if (user_data == unawaited) return true;
    if ((flags & IORING_CQE_F_MORE) == 0) --in_flight_;
    if ((user_data & tag_bit) != 0) {
      on_multishot(*pointer_in<socket_state>(user_data), result, flags);
    } else if (stopping()) {
      if (result >= 0) cut_off_results_[user_data] = result;
    } else {
      last_result_ = result;
      resume(std::coroutine_handle<>::from_address(pointer_in<void>(user_data)));
    }
    return true;
  }

  void on_multishot(socket_state& socket, int result, unsigned flags) {
    const bool has_buffer = (flags & IORING_CQE_F_BUFFER) != 0;
    const auto id = static_cast<std::uint16_t>(flags >> IORING_CQE_BUFFER_SHIFT);
    if ((flags & IORING_CQE_F_MORE) == 0) socket.armed = socket.disarming = false;
    operation* const reader = stopping() ? nullptr : socket.reader;

    if (has_buffer && result > 0 && reader != nullptr) [[likely]] {
      reader->received = provided_.take(id, static_cast<std::size_t>(result));
      reader->result = result;
      socket.has_delivered = true;
      complete(*reader);
      return;
    }

    const bool closed = socket.fd < 0;
    if (has_buffer && (closed || result <= 0)) provided_.take(id, 0).reset();
    if (closed) {
      if (socket.listening && result >= 0) ::close(result);
      if (!socket.armed) recycle(socket);
      return;
    }

    socket.readable = true;
    if (!is_polled(socket)) keep_for_reader(socket, result, id);
    if (reader == nullptr) return;
    const bool pending = result == -ENOBUFS ? read_without_ring(*reader) : start(*reader);
    if (!pending) complete(*reader);
  }

  /// The ring is empty, so this reads at once into a heap buffer, which the next such read can use again.
  /// Returns true if `op` is still pending.
  bool read_without_ring(operation& op) {
    op.received = buffers_.take();
    ++system_calls_;
    const ssize_t size =
        ::recv(op.socket->fd, op.received.data(), std::min(op.size, buffers_.buffer_size()), MSG_DONTWAIT);
    op.result = size >= 0 ? static_cast<int>(size) : -errno;
    if (op.result != -EAGAIN) return false;
    op.received.reset();
    // Buffers that are only waiting in the completion queue will soon be back. Those that are held may not.
    if (io_uring_cq_ready(ring_.get()) > 0 && provided_.is_mostly_free()) return start(op);
    submit(op);
    return true;
  }

  void keep_for_reader(socket_state& socket, int result, std::uint16_t buffer_id) {
    if (result == -ECANCELED) return;
    if (socket.listening) {
      if (result >= 0) accepted_[&socket].emplace_back(result);
      if (result < 0) socket.pending_error = -result;
    } else if (result > 0) {
      provided_.enqueue(socket, buffer_id, static_cast<std::size_t>(result));
      if (socket.armed && socket.queued >= queued_buffer_limit) disarm(socket);
    } else if (result == -ENOBUFS) {
      // Many connections that start at once empty the ring only once, so first reads do not grow it.
      if (socket.has_delivered) provided_.grow();
    } else {
      socket.pending_error = -result;
      socket.hung_up = true;
    }
  }

  void drain() override {
    cut_off_results_.clear();
    // One by one, since the kernel takes quadratic time to cancel everything at once.
    for (socket_state& socket : sockets_) {
      if (socket.armed) disarm(socket);
      for (operation* op : {socket.reader, socket.writer}) {
        if (op != nullptr && op->in_kernel) cancel_in_kernel(*op);
      }
    }
    while (in_flight_ > 0) {
      enter(clock::now() + std::chrono::milliseconds(20));
      // What is left is file operations, and those that a kernel worker had not yet let go of.
      if (!dispatch_next()) queue_cancel(0, IORING_ASYNC_CANCEL_ANY | IORING_ASYNC_CANCEL_ALL);
      while (dispatch_next()) {
      }
    }
    while (io_uring_sq_ready(ring_.get()) > 0) flush();
  }

  ring ring_;
  buffer_ring provided_;
  ring_alarm alarm_{ringing};
  /// Connections that a multishot accept delivered while nobody was accepting.
  std::unordered_map<const socket_state*, std::deque<descriptor>> accepted_;
  /// Results that arrived during shutdown, by user_data.
  std::unordered_map<std::uint64_t, int> cut_off_results_;
  std::size_t in_flight_ = 0;
  bool batched_;
  bool kernel_polls_;
};

}  // namespace

std::unique_ptr<executor> make_uring_executor(const executor_options& options) {
  return std::make_unique<uring_executor>(options);
}

void probe_uring(executor_options options) {
  options.queue_depth = 1;
  ring trial(options);
  const int status = io_uring_get_events(trial.get());
  if (status < 0) fail("io_uring is not available: io_uring_enter: {}", describe_errno(-status));
}

}  // namespace cowrk::io
