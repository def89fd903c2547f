#pragma once

#include <fcntl.h>

#include <filesystem>

#include "io/kernel_executor.hpp"
#include "io/socket.hpp"
#include "net/listener.hpp"

namespace cowrk::test {

struct listener {
  descriptor fd = net::listen_on(net::address::of_ip("127.0.0.1"), false);
  net::address address = net::address::bound_to(fd.get());
};

/// Both ends of a TCP connection on loopback, non-blocking.
inline std::pair<descriptor, descriptor> connected_pair() {
  const listener server;
  descriptor client = io::new_socket(AF_INET, {});
  const int flags = fcntl(client.get(), F_GETFL);
  fcntl(client.get(), F_SETFL, flags & ~O_NONBLOCK);
  if (::connect(client.get(), server.address.get(), server.address.size) != 0)
    fail("connect: {}", describe_errno(errno));
  fcntl(client.get(), F_SETFL, flags);
  fcntl(server.fd.get(), F_SETFL, 0);
  return {std::move(client), descriptor(accept4(server.fd.get(), nullptr, nullptr, SOCK_NONBLOCK))};
}

/// Makes the next close of `fd` send a reset.
inline void reset_on_close(int fd) {
  const linger at_once{1, 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace cowrk::test
