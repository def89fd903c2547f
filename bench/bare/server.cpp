// A server that costs as little as one can: it parses nothing, and answers each blank line.

#include <algorithm>
#include <string>
#include <vector>

#include "sockets.hpp"

namespace {

/// Counts the blank lines in `input`. `line_size` carries the unfinished line over to the next call.
std::size_t count_requests(std::string_view input, std::size_t& line_size) {
  std::size_t count = 0;
  for (std::size_t end = input.find('\n'); end != std::string_view::npos; end = input.find('\n')) {
    if (line_size + end == 1) ++count;
    line_size = 0;
    input.remove_prefix(end + 1);
  }
  line_size += input.size();
  return count;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a bad number may end the program.
int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: bare-server PORT BODY-BYTES [spin] [vary]\n");
    return 1;
  }
  const std::vector<std::string_view> modes(argv + 3, argv + argc);
  // A server that never sleeps costs its client no wake-ups.
  const bool spins = std::count(modes.begin(), modes.end(), "spin") > 0;
  const bool varies = std::count(modes.begin(), modes.end(), "vary") > 0;

  const std::size_t body_size = std::stoul(argv[2]);
  const std::string head = fmt::format(
      "HTTP/1.1 200 OK\r\nServer: bare\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
      "X-Request-Id: 1000000000000000\r\n\r\n",
      body_size);
  const std::size_t reply_size = head.size() + body_size;
  std::string replies;
  std::uint64_t id = 1'000'000'000'000'000;

  const int listener = bare::loopback_socket(std::stoi(argv[1]), bind);
  bare::checked(listen(listener, 65535), "listen");
  bare::poller poller;
  poller.watch(listener);
  std::vector<std::size_t> line_sizes(65536);
  std::array<char, 8192> input{};
  while (true) {
    for (const epoll_event& event : poller.wait(spins ? 0 : -1)) {
      const int fd = event.data.fd;
      if (fd == listener) {
        poller.watch(bare::checked(accept(listener, nullptr, nullptr), "accept"));
        continue;
      }
      std::size_t& line_size = line_sizes.at(static_cast<std::size_t>(fd));
      const ssize_t size = recv(fd, input.data(), input.size(), 0);
      if (size <= 0) {
        line_size = 0;
        close(fd);
        continue;
      }
      const std::size_t count = count_requests({input.data(), static_cast<std::size_t>(size)}, line_size);
      while (replies.size() < count * reply_size) replies.append(head).append(body_size, 'x');
      for (std::size_t i = 0; varies && i < count; ++i)
        fmt::format_to(&replies[i * reply_size + head.size() - 20], "{}", ++id);
      send(fd, replies.data(), count * reply_size, MSG_NOSIGNAL);
    }
  }
}
