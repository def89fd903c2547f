// The least that a client on sockets can do: send, and count bytes that the kernel drops unread.

#include <chrono>
#include <string>
#include <vector>

#include "sockets.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): a bad number may end the program.
int main(int argc, char** argv) {
  if (argc != 6) {
    fmt::print(stderr, "usage: bare-client PORT CONNECTIONS SECONDS PIPELINE RESPONSE-BYTES\n");
    return 1;
  }
  const int port = std::stoi(argv[1]);
  const std::size_t depth = std::stoul(argv[4]);
  const std::size_t expected = depth * std::stoul(argv[5]);
  std::string requests;
  for (std::size_t i = 0; i < depth; ++i)
    requests += fmt::format("GET / HTTP/1.1\r\nHost: 127.0.0.1:{}\r\n\r\n", port);

  bare::poller poller;
  std::vector<int> sockets(std::stoul(argv[2]));
  for (int& fd : sockets) poller.watch(fd = bare::loopback_socket(port, connect));
  std::vector<std::size_t> received(static_cast<std::size_t>(sockets.back()) + 1);

  const auto elapsed = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const auto ask = [&](int fd) { bare::checked(send(fd, requests.data(), requests.size(), 0), "send"); };
  for (const int fd : sockets) ask(fd);
  double responses = 0;
  for (const double seconds = std::stod(argv[3]); elapsed() < seconds;) {
    for (const epoll_event& event : poller.wait(100)) {
      std::size_t& so_far = received[static_cast<std::size_t>(event.data.fd)];
      so_far +=
          static_cast<std::size_t>(bare::checked(recv(event.data.fd, nullptr, expected, MSG_TRUNC), "recv"));
      if (so_far < expected) continue;
      so_far = 0;
      responses += static_cast<double>(depth);
      ask(event.data.fd);
    }
  }
  fmt::print("Requests/sec: {:.2f}\n", responses / elapsed());
}
