#include "net/listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "io/kernel_executor.hpp"

namespace cowrk::net {
namespace {

void set_option(int fd, int level, int option, bool on) {
  const int value = on ? 1 : 0;
  setsockopt(fd, level, option, &value, sizeof value);
}

}  // namespace

descriptor listen_on(const address& local, bool shared) {
  descriptor socket = io::new_socket(local.family(), {});
  if (socket) {
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, true);
    set_option(socket.get(), SOL_SOCKET, SO_REUSEPORT, shared);
    if (::bind(socket.get(), local.get(), local.size) == 0 && ::listen(socket.get(), 65535) == 0)
      return socket;
  }
  const int number = errno;
  fail("cannot listen on {}: {}", local.text(), describe_errno(number));
}

void set_cork(int fd, bool corked) { set_option(fd, IPPROTO_TCP, TCP_CORK, corked); }

}  // namespace cowrk::net
