#pragma once

#include <sys/socket.h>

#include "core/errors.hpp"
#include "io/executor.hpp"
#include "system/descriptor.hpp"

namespace cowrk::io {

/// The part that all I/O awaitables share. Awaiting it gives an `error`.
class [[nodiscard]] io_awaitable {
 public:
  io_awaitable(executor& loop, op_code code, socket_state* socket = nullptr, time_point deadline = never,
               const void* data = nullptr, std::size_t size = 0) noexcept
      : loop_(loop) {
    op_.code = code;
    op_.socket = socket;
    op_.data = data;
    op_.size = size;
    op_.deadline = deadline;
  }
  io_awaitable(const io_awaitable&) = delete;
  io_awaitable& operator=(const io_awaitable&) = delete;
  ~io_awaitable() = default;

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> handle) {
    op_.waiter = handle;
    op_.owner = detail::cancellation_of(handle);
    return loop_.begin(op_);
  }
  error await_resume() {
    loop_.finish(op_);
    if (op_.result >= 0) return {};
    if (op_.result == -ECANCELED && op_.owner != nullptr && op_.owner->requested) throw task_cancelled{};
    return system_error(-op_.result);
  }
  /// After the await: the errno value, or zero.
  [[nodiscard]] int error_number() const noexcept { return op_.result < 0 ? -op_.result : 0; }

 protected:
  executor& loop_;
  operation op_;
};

/// Gives the number of bytes moved, which may be fewer than were asked for.
class [[nodiscard]] count_awaitable : public io_awaitable {
 public:
  using io_awaitable::io_awaitable;
  count_awaitable(executor& loop, socket_state* socket, time_point deadline, std::string_view bytes,
                  bool more)
      : io_awaitable(loop, op_code::send, socket, deadline, bytes.data(), bytes.size()) {
    op_.more_follows = more;
  }

  result<std::size_t> await_resume() {
    if (const error failure = io_awaitable::await_resume()) return failure;
    return static_cast<std::size_t>(op_.result);
  }
};

/// Gives at least one byte; the end of the stream is the error `connection_closed`.
class [[nodiscard]] recv_awaitable : public io_awaitable {
 public:
  using io_awaitable::io_awaitable;

  [[gnu::always_inline]] result<lease> await_resume() {
    if (const error failure = io_awaitable::await_resume()) return failure;
    if (op_.result == 0) return errors::connection_closed;
    op_.received.resize(static_cast<std::size_t>(op_.result));
    return std::move(op_.received);
  }
};

/// Gives a new descriptor.
class [[nodiscard]] descriptor_awaitable : public io_awaitable {
 public:
  using io_awaitable::io_awaitable;
  descriptor_awaitable(const descriptor_awaitable&) = delete;
  descriptor_awaitable& operator=(const descriptor_awaitable&) = delete;
  ~descriptor_awaitable() {
    if (op_.in_kernel) {
      loop_.close_unclaimed(op_);
    } else if (op_.waiter && op_.result > 0) {
      ::close(op_.result);
    }
  }

  result<descriptor> await_resume() {
    if (const error failure = io_awaitable::await_resume()) return failure;
    return descriptor(std::exchange(op_.result, 0));
  }
};

/// Closes a descriptor through the executor.
inline io_awaitable close(executor& loop, descriptor file) {
  return {loop, op_code::close, nullptr, never, nullptr, static_cast<std::size_t>(file.release())};
}

/// A round trip through the executor that does nothing.
inline io_awaitable nop(executor& loop) { return {loop, op_code::nop}; }

/// A stream socket. One coroutine may read while another writes.
/// An operation whose deadline passes fails with `timeout`; no data is lost and the socket stays usable.
class socket {
 public:
  socket() noexcept = default;
  /// `fd` must be non-blocking.
  socket(executor& loop, descriptor fd) : loop_(&loop), state_(&loop.adopt(fd.release())) {}
  socket(socket&& other) noexcept : loop_(other.loop_), state_(std::exchange(other.state_, nullptr)) {}
  socket& operator=(socket&& other) noexcept {
    reset();
    loop_ = other.loop_;
    state_ = std::exchange(other.state_, nullptr);
    return *this;
  }
  ~socket() { reset(); }

  /// A socket that is ready to connect to an address of that family, bound to `local` if that is given.
  /// A failure also sets errno.
  static result<socket> open(executor& loop, int family, address_view local = {}) {
    const result<socket_state*> state = loop.open_socket(family, local);
    if (!state) return state.error();
    socket opened;
    opened.loop_ = &loop;
    opened.state_ = *state;
    return opened;
  }

  explicit operator bool() const noexcept { return state_ != nullptr; }
  /// Only for the reference servers, whose subject is the kernel's own interfaces.
  [[nodiscard]] int fd() const noexcept { return state_->fd; }
  [[nodiscard]] executor& loop() const noexcept { return *loop_; }

  /// `address` must outlive the await.
  io_awaitable connect(address_view address, time_point deadline = never) {
    return {*loop_, op_code::connect, state_, deadline, address.data, address.size};
  }
  count_awaitable send(std::string_view bytes, time_point deadline = never, bool more_follows = false) {
    return {*loop_, state_, deadline, bytes, more_follows};
  }
  /// `size_hint` asks to copy no more than that; bytes that have already arrived may exceed it.
  recv_awaitable recv(time_point deadline = never, std::size_t size_hint = SIZE_MAX) {
    return {*loop_, op_code::recv, state_, deadline, nullptr, size_hint};
  }
  /// For TCP: drops up to `size` bytes without copying them. Bytes that were already copied come as from
  /// `recv`.
  recv_awaitable discard(std::size_t size, time_point deadline = never) {
    return {*loop_, op_code::discard, state_, deadline, nullptr, size};
  }
  descriptor_awaitable accept(time_point deadline = never) {
    return {*loop_, op_code::accept, state_, deadline};
  }
  /// Waits for room after a direct write, such as sendfile, found none.
  io_awaitable writable(time_point deadline = never) { return {*loop_, op_code::writable, state_, deadline}; }

  io_awaitable close() {
    const int closing = fd();
    loop_->release(*std::exchange(state_, nullptr), true);
    return io::close(*loop_, descriptor(closing));
  }
  /// Closes without waiting. Pending operations end with `cancelled`.
  void reset() noexcept {
    if (state_ != nullptr) loop_->release(*std::exchange(state_, nullptr));
  }
  /// Pending operations end with `cancelled`, unless they complete first.
  void cancel() { loop_->cancel(*state_); }

  /// Says that the socket will be read only once or twice, so that a multishot read would not pay.
  void expect_short_life() noexcept { state_->oneshot = true; }
  /// Names two objects to bring into the cache just before a read completes.
  void set_working_set(const void* first, const void* second) noexcept {
    state_->working_set = {first, second};
  }
  /// What the executor has already seen; it costs nothing.
  [[nodiscard]] bool seen_hung_up() const noexcept { return state_->hung_up; }
  /// Whether the peer has closed its side. It may cost a system call, as may the next three.
  [[nodiscard]] bool hung_up() const { return control(socket_call::has_hung_up); }
  /// Whether a read would finish at once.
  [[nodiscard]] bool has_input() const { return control(socket_call::has_input); }
  [[nodiscard]] bool was_reset() const { return control(socket_call::was_reset); }
  /// How many of the bytes that were sent the peer has yet to acknowledge.
  [[nodiscard]] std::size_t unacknowledged_bytes() const {
    return loop_->control(*state_, socket_call::count_unacknowledged_bytes, {});
  }
  /// Null without `executor_options::kernel_timestamps`.
  [[nodiscard]] io::packet_times* packet_times() const { return loop_->times_of(*state_); }
  /// Sends what fits without waiting, and drops the rest.
  void send_now(std::string_view bytes) { loop_->control(*state_, socket_call::send_now, bytes); }
  /// Tells the peer that nothing more will be sent.
  void end_output() { loop_->control(*state_, socket_call::end_output, {}); }

 protected:
  executor* loop_ = nullptr;
  socket_state* state_ = nullptr;

 private:
  [[nodiscard]] bool control(socket_call call) const { return loop_->control(*state_, call, {}) != 0; }
};

/// Sends all of `bytes`.
inline task<error> send_all(socket& peer, std::string_view bytes, time_point deadline = never,
                            bool more_follows = false) {
  while (!bytes.empty()) {
    const result<std::size_t> sent = co_await peer.send(bytes, deadline, more_follows);
    if (!sent) co_return sent.error();
    bytes.remove_prefix(*sent);
  }
  co_return error{};
}

}  // namespace cowrk::io
