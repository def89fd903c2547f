#pragma once

#include "io/datagrams.hpp"
#include "io/socket.hpp"

namespace cowrk::io {

/// Gives at least one datagram.
class [[nodiscard]] datagram_recv_awaitable : public io_awaitable {
 public:
  using io_awaitable::io_awaitable;

  result<datagram_batch> await_resume() {
    if (const error failure = io_awaitable::await_resume()) return failure;
    return datagram_batch(std::move(op_.received), static_cast<std::size_t>(op_.result));
  }
};

/// Gives the number of bytes sent: whole datagrams, but perhaps not all, or even none.
class [[nodiscard]] datagram_send_awaitable : public io_awaitable {
 public:
  datagram_send_awaitable(executor& loop, socket_state& socket, time_point deadline, std::string_view bytes,
                          std::size_t datagram_size, address_view to)
      : io_awaitable(loop, op_code::send_datagrams, &socket, deadline),
        socket_(socket),
        outgoing_(bytes, datagram_size, to, socket.has_gso) {
    op_.data = outgoing_.message();
  }

  result<std::size_t> await_resume() {
    const error failure = io_awaitable::await_resume();
    if (!failure) return static_cast<std::size_t>(op_.result);
    // That is how a route says that it cannot cut these up.
    const bool is_refused = op_.result == -EIO || op_.result == -EINVAL || op_.result == -EMSGSIZE;
    if (!is_refused || !outgoing_.uses_gso()) return failure;
    socket_.has_gso = false;
    return std::size_t{0};
  }

 private:
  socket_state& socket_;
  outgoing_datagrams outgoing_;
};

/// A UDP socket. One coroutine may receive while another sends.
class datagram_socket : private socket {
 public:
  datagram_socket() noexcept = default;

  /// A failure also sets errno.
  static result<datagram_socket> open(executor& loop, int family, address_view local = {}) {
    const result<socket_state*> state = loop.open_datagram_socket(family, local);
    if (!state) return state.error();
    datagram_socket opened;
    opened.loop_ = &loop;
    opened.state_ = *state;
    return opened;
  }

  using socket::operator bool;
  using socket::cancel;
  using socket::connect;
  using socket::fd;
  using socket::loop;
  using socket::reset;
  using socket::send_now;

  /// A datagram that is too large for the path then fails or is lost, from which QUIC learns the path's MTU.
  void forbid_fragments() { loop_->control(*state_, socket_call::forbid_fragments, {}); }

  /// Drops what has come and was not read, and returns how many messages that were. It always asks the
  /// kernel.
  std::size_t drop_input() { return loop_->control(*state_, socket_call::drop_datagrams, {}); }

  /// `bytes` are datagrams of that size, of which the last may be shorter. Without `to`, the socket must be
  /// connected.
  datagram_send_awaitable send(std::string_view bytes, std::size_t datagram_size, time_point deadline = never,
                               address_view to = {}) {
    return {*loop_, *state_, deadline, bytes, datagram_size, to};
  }
  datagram_recv_awaitable recv(time_point deadline = never) {
    return {*loop_, op_code::recv_datagrams, state_, deadline};
  }
};

}  // namespace cowrk::io
