#include "io/kernel_executor.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <netinet/udp.h>
#include <climits>

namespace cowrk::io {

descriptor new_socket(int family, address_view local) {
  descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || family == AF_UNIX) return socket;
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (local.data == nullptr) return socket;
  // The port is then chosen at connect, and need only be free for that destination.
  setsockopt(socket.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
  return ::bind(socket.get(), local.data, local.size) == 0 ? std::move(socket) : descriptor();
}

kernel_executor::kernel_executor(const executor_options& options)
    : executor(options, clock_kind::real), timestamps_(options.kernel_timestamps) {
  if (timestamps_) require_timestamps();
}

result<socket_state*> kernel_executor::open_socket(int family, address_view local) {
  descriptor socket = new_socket(family, local);
  if (!socket && (errno == EMFILE || errno == ENFILE)) {
    // Closes may still be waiting in the submission queue.
    flush();
    socket = new_socket(family, local);
  }
  if (!socket) return system_error(errno);
  if (timestamps_ && !enable_timestamps(socket.get())) return system_error(errno);
  socket_state& state = adopt(socket.release());
  // From Linux 6.17, a multishot read of a Unix socket can miss the end of the stream.
  state.oneshot = family == AF_UNIX;
  if (!timestamps_) return &state;

  state.timestamped = true;
  packet_times_.resize(std::max(packet_times_.size(), static_cast<std::size_t>(state.fd) + 1));
  *times_of(state) = {};
  return &state;
}

result<socket_state*> kernel_executor::open_datagram_socket(int family, address_view local) {
  descriptor socket(::socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || (local.data != nullptr && ::bind(socket.get(), local.data, local.size) != 0))
    return system_error(errno);
  const auto set = [&](int level, int name, int value) {
    return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
  };
  set(SOL_UDP, UDP_GRO, 1);
  // The kernel grants as much of it as net.core.rmem_max allows.
  set(SOL_SOCKET, SO_RCVBUF, 4 << 20);
  const bool has_gso = set(SOL_UDP, UDP_SEGMENT, 0);
  socket_state& state = adopt(socket.release());
  state.is_datagram = true;
  state.has_gso = has_gso;
  return &state;
}

bool kernel_executor::read_datagrams(operation& op) {
  op.received = datagram_buffers_.take();
  ++system_calls_;
  op.result = receive_datagrams(op.socket->fd, op.received.data());
  // The kernel stops short of a full batch only when it has no more. An error says nothing about that.
  op.socket->readable = op.result < 0 ? op.result != -EAGAIN
                                      : static_cast<std::size_t>(op.result) == datagram_batch::most_messages;
  if (op.result < 0) op.received.reset();
  return op.result != -EAGAIN;
}

packet_times* kernel_executor::times_of(const socket_state& socket) {
  return socket.timestamped ? &packet_times_[static_cast<std::size_t>(socket.fd)] : nullptr;
}

bool kernel_executor::read_timestamped(operation& op) {
  const bool copies = op.code == op_code::recv;
  if (copies) op.received = buffers_.take();
  const std::size_t size = std::min<std::size_t>(op.size, copies ? buffers_.buffer_size() : INT_MAX);
  system_calls_ += 2;
  op.result = receive_with_timestamps(op.socket->fd, op.received.data(), size, *times_of(*op.socket));
  if (op.result <= 0) op.received.reset();
  return op.result != -EAGAIN;
}

std::size_t kernel_executor::control(socket_state& socket, socket_call call, std::string_view bytes) {
  int unacknowledged = 0;
  switch (call) {
    case socket_call::has_hung_up:
      return socket.hung_up || (!watches(socket) && poll_for(socket, POLLRDHUP)) ? 1 : 0;
    case socket_call::has_input:
      if (socket.queued > 0) return 1;
      if (socket.armed || (watches(socket) && !socket.readable)) return 0;
      socket.readable = poll_for(socket, POLLIN);
      return socket.readable ? 1 : 0;
    case socket_call::was_reset: return poll_for(socket, POLLHUP) ? 1 : 0;
    case socket_call::count_unacknowledged_bytes:
      return ioctl(socket.fd, SIOCOUTQ, &unacknowledged) == 0 ? static_cast<std::size_t>(unacknowledged) : 0;
    case socket_call::send_now:
      ::send(socket.fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      break;
    case socket_call::end_output: ::shutdown(socket.fd, SHUT_WR); break;
    case socket_call::drop_datagrams: ++system_calls_; return drop_datagrams(socket.fd);
    case socket_call::forbid_fragments: {
      const int always = IP_PMTUDISC_DO;
      setsockopt(socket.fd, IPPROTO_IP, IP_MTU_DISCOVER, &always, sizeof always);
      setsockopt(socket.fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, &always, sizeof always);
    }
  }
  return 0;
}

bool kernel_executor::poll_for(const socket_state& socket, short event) {
  pollfd probe{socket.fd, event, 0};
  ++system_calls_;
  // A timestamp in the error queue shows as POLLERR alone; a broken connection also shows as POLLHUP.
  return ::poll(&probe, 1, 0) > 0 && !(socket.timestamped && probe.revents == POLLERR);
}

}  // namespace cowrk::io
