#include "io/readiness/readiness_executor.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>

#include "io/kernel_executor.hpp"

namespace cowrk::io {
namespace {

int outcome(long returned) { return returned >= 0 ? static_cast<int>(returned) : -errno; }

int perform_on_file(const operation& op) {
  const auto& file = *static_cast<const file_arguments*>(op.data);
  off_t offset = file.offset;
  switch (op.code) {
    case op_code::open:
      return outcome(syscall(SYS_openat2, file.fd, file.path, file.memory, sizeof(open_how)));
    case op_code::statx:
      return outcome(::statx(file.fd, file.path, AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE,
                             static_cast<struct statx*>(file.memory)));
    case op_code::read: return outcome(pread(file.fd, file.memory, op.size, offset));
    default:
      return outcome(
          ::splice(file.fd, offset < 0 ? nullptr : &offset, file.destination, nullptr, op.size, 0));
  }
}

class readiness_executor final : public kernel_executor {
 public:
  readiness_executor(const executor_options& options, std::unique_ptr<poller> source)
      : kernel_executor(options),
        poller_(std::move(source)),
        blocking_(options.kind == executor_kind::blocking) {}
  readiness_executor(const readiness_executor&) = delete;
  readiness_executor& operator=(const readiness_executor&) = delete;
  ~readiness_executor() override { free_tasks(); }

  void flush() override {
    for (socket_state* socket : gathered_) try_pending(socket->writer);
    gathered_.clear();
  }

 private:
  static constexpr std::size_t group_size = 16;
  /// How long a blocking read may keep the loop from its timers and its stop flag.
  static constexpr auto blocking_slice = std::chrono::milliseconds(50);

  bool start(operation& op) override {
    if (op.socket == nullptr) {
      if (op.code == op_code::nop) return false;
      ++system_calls_;
      op.result =
          op.code == op_code::close ? outcome(::close(static_cast<int>(op.size))) : perform_on_file(op);
      return false;
    }
    socket_state& socket = *op.socket;
    if (op.code == op_code::connect) {
      ++system_calls_;
      op.result = outcome(
          ::connect(socket.fd, static_cast<const sockaddr*>(op.data), static_cast<socklen_t>(op.size)));
      if (op.result != -EINPROGRESS) return false;
      socket.readable = socket.writable = false;
    } else if (op.code == op_code::writable) {
      // An edge comes only after the kernel has found the socket full, which asking makes it do.
      ++system_calls_;
      pollfd question{socket.fd, POLLOUT, 0};
      socket.writable = ::poll(&question, 1, 0) > 0;
      if (socket.writable) return false;
    } else if (op.code == op_code::send && gathers_sends_) {
      gathered_.push_back(&socket);
    } else if (attempt(op, may_block(op))) {
      return false;
    }
    if (socket.registered) return true;
    op.result = -poller_->add(socket);
    socket.registered = op.result == 0;
    return socket.registered;
  }

  /// With no other task to serve, the blocking executor waits in the read itself.
  [[nodiscard]] bool may_block(const operation& op) const {
    return blocking_ && op.code == op_code::recv && has_one_task() &&
           op.deadline - blocking_slice > woke_at();
  }

  /// Returns true if the operation is over.
  bool attempt(operation& op, bool block) {
    socket_state& socket = *op.socket;
    bool& ready = op.reads() ? socket.readable : socket.writable;
    if (!ready && !block) return false;
    if (op.code == op_code::recv_datagrams) return read_datagrams(op);
    if (socket.timestamped && op.reads()) [[unlikely]]
      return ready = read_timestamped(op);
    ++system_calls_;
    switch (op.code) {
      case op_code::send:
        op.result =
            outcome(syscall(SYS_sendto, socket.fd, op.data, op.size,
                            MSG_NOSIGNAL | MSG_DONTWAIT | (op.more_follows ? MSG_MORE : 0), nullptr, 0));
        break;
      case op_code::send_datagrams:
        op.result = outcome(syscall(SYS_sendmsg, socket.fd, op.data, MSG_DONTWAIT));
        break;
      case op_code::accept: op.result = accept_from(socket); break;
      case op_code::connect: op.result = -connect_error(socket); break;
      case op_code::writable: op.result = 0; break;
      default: receive(op, block);
    }
    if (op.result != -EAGAIN && op.result != -EINTR) return true;
    ready = false;
    return false;
  }

  void receive(operation& op, bool block) {
    socket_state& socket = *op.socket;
    const bool copies = op.code == op_code::recv;
    if (copies) op.received = buffers_.take();
    const std::size_t size = std::min<std::size_t>(op.size, copies ? buffers_.buffer_size() : INT_MAX);
    const int flags = (copies ? 0 : MSG_TRUNC) | (block ? 0 : MSG_DONTWAIT);
    // The C library's wrapper is a cancellation point, which costs two atomic operations a call.
    op.result = outcome(syscall(SYS_recvfrom, socket.fd, op.received.data(), size, flags, nullptr, nullptr));
    if (op.result <= 0) {
      op.received.reset();
    } else if (static_cast<std::size_t>(op.result) < size && !socket.hung_up) {
      // A short read emptied the socket, which saves the read that would only say EAGAIN.
      socket.readable = false;
    }
  }

  [[nodiscard]] int accept_from(const socket_state& listener) const {
    const int fd =
        outcome(accept4(listener.fd, nullptr, nullptr, SOCK_CLOEXEC | (blocking_ ? 0 : SOCK_NONBLOCK)));
    if (fd >= 0 && blocking_) {
      const timeval slice{0, std::chrono::microseconds(blocking_slice).count()};
      for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(fd, SOL_SOCKET, option, &slice, sizeof slice);
    }
    return fd;
  }

  static int connect_error(const socket_state& socket) {
    int number = 0;
    socklen_t size = sizeof number;
    getsockopt(socket.fd, SOL_SOCKET, SO_ERROR, &number, &size);
    return number;
  }

  bool dispatch(time_point until) override {
    ready_sockets_.clear();
    poller_->wait(sockets_, until, ready_sockets_);
    note_wake_up();
    system_calls_ += std::exchange(poller_->system_calls, 0);
    // All flags are set before anything resumes, so an event cannot reach a socket that reuses a slot.
    for (std::span rest(ready_sockets_); !rest.empty() && !stopping();) {
      const std::span group = rest.first(std::min(rest.size(), group_size));
      rest = rest.subspan(group.size());
      serve(group);
    }
    return !ready_sockets_.empty();
  }

  /// Makes all the reads, then resumes the coroutines, then makes all their sends. A system call evicts our
  /// code from the CPU's caches, so that is faster than taking one socket at a time.
  void serve(std::span<socket_state* const> group) {
    for (socket_state* socket : group) {
      socket->prefetch_for_reader();
      try_pending(socket->writer);
      try_pending(socket->reader);
    }
    gathers_sends_ = finished_.size() > 1;
    resume_finished();
    gathers_sends_ = false;
    flush();
    resume_finished();
  }

  void try_pending(operation* op) {
    if (op == nullptr || !attempt(*op, false)) return;
    detach(*op);
    finished_.push_back(op->waiter);
  }

  void resume_finished() {
    // A coroutine that flushes adds to the list.
    for (std::size_t next = 0; next < finished_.size() && !stopping(); ++next) resume(finished_[next]);
    finished_.clear();
  }

  void close_socket(socket_state& socket, bool keep_descriptor) override {
    if (!keep_descriptor) {
      ++system_calls_;
      ::close(socket.fd);
    }
    recycle(socket);
  }

  [[nodiscard]] bool watches(const socket_state& socket) const override {
    return socket.registered && poller_->edge_triggered();
  }

  std::unique_ptr<poller> poller_;
  std::vector<socket_state*> ready_sockets_;
  std::vector<socket_state*> gathered_;
  std::vector<std::coroutine_handle<>> finished_;
  bool gathers_sends_ = false;
  bool blocking_;
};

}  // namespace

std::unique_ptr<executor> make_readiness_executor(const executor_options& options,
                                                  std::unique_ptr<poller> source) {
  return std::make_unique<readiness_executor>(options, std::move(source));
}

}  // namespace cowrk::io
