#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <span>

// What the bare programs share. They use nothing of cowrk, so that they can be its yardstick.
namespace bare {

template <class Number>
Number checked(Number returned, const char* call) {
  if (returned >= 0) return returned;
  std::perror(call);
  _exit(1);
}

/// Gives a TCP socket after `attach`, which is bind or connect, on a loopback port.
inline int loopback_socket(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (attach == bind) setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  checked(attach(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind or connect");
  return fd;
}

class poller {
 public:
  void watch(int fd) const {
    epoll_event event{EPOLLIN, {.fd = fd}};
    checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
  }

  std::span<const epoll_event> wait(int milliseconds) {
    const int count = epoll_wait(epoll_, events_.data(), static_cast<int>(events_.size()), milliseconds);
    return std::span(events_).first(count > 0 ? static_cast<std::size_t>(count) : 0);
  }

 private:
  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::array<epoll_event, 256> events_{};
};

}  // namespace bare
