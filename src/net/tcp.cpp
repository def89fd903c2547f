#include "net/tcp.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <climits>

namespace cowrk::net {
namespace {

void enable(const descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// On failure the descriptor is empty and errno says why.
descriptor new_socket(int family, const address* local) {
  descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || family == AF_UNIX) return socket;
  enable(socket, IPPROTO_TCP, TCP_NODELAY);
  if (local == nullptr) return socket;
  // The port is then chosen at connect, and need only be free for that destination.
  enable(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
  return ::bind(socket.get(), local->get(), local->size) == 0 ? std::move(socket) : descriptor();
}

}  // namespace

result<descriptor> open_client_socket(const address& remote, const address* local) {
  descriptor socket = new_socket(remote.family(), local);
  if (!socket) return system_error(errno);
  return socket;
}

int try_connect(const address& remote, const address* local, duration timeout) {
  const descriptor socket = new_socket(remote.family(), local);
  if (!socket) return errno;
  // EAGAIN is a Unix socket whose queue is full: somebody listens there.
  if (::connect(socket.get(), remote.get(), remote.size) == 0 || errno == EAGAIN) return 0;
  if (errno != EINPROGRESS) return errno;
  pollfd done{socket.get(), POLLOUT, 0};
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  const int ready = ::poll(&done, 1, static_cast<int>(std::min<std::int64_t>(limit, INT_MAX)));
  if (ready <= 0) return ready == 0 ? ETIMEDOUT : errno;
  int number = 0;
  socklen_t size = sizeof number;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &number, &size);
  // A reset means that the connection was made first.
  return number == ECONNRESET || number == EPIPE ? 0 : number;
}

void require_local_address(const address& local) {
  if (new_socket(local.family(), &local)) return;
  const int number = errno;
  const std::string text = local.text();
  fail("cannot bind to {}: {}; use an address of this machine", text.substr(0, text.rfind(':')),
       describe_errno(number));
}

descriptor listen_on(const address& local, bool shared) {
  descriptor socket = new_socket(local.family(), nullptr);
  if (socket) {
    enable(socket, SOL_SOCKET, SO_REUSEADDR);
    if (shared) enable(socket, SOL_SOCKET, SO_REUSEPORT);
    if (::bind(socket.get(), local.get(), local.size) == 0 && ::listen(socket.get(), 65535) == 0)
      return socket;
  }
  const int number = errno;
  fail("cannot listen on {}: {}", local.text(), describe_errno(number));
}

void set_cork(int fd, bool corked) {
  const int value = corked ? 1 : 0;
  setsockopt(fd, IPPROTO_TCP, TCP_CORK, &value, sizeof value);
}

bool has_unacknowledged_bytes(int fd) {
  int count = 0;
  return ioctl(fd, SIOCOUTQ, &count) == 0 && count > 0;
}

}  // namespace cowrk::net
