// A server that costs as little as one can: it parses nothing, and answers each blank line.

#include <algorithm>
#include <string>
#include <vector>

#include "replies.hpp"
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
  const std::array<std::string_view, 3> styles{"fixed", "api", "chunked"};
  const auto* const style = std::find(styles.begin(), styles.end(), argc > 2 ? argv[2] : "");
  if (argc < 5 || style == styles.end()) {
    fmt::print(stderr, "usage: bare-server PORT fixed|api|chunked SMALLEST-BODY LARGEST-BODY [spin]\n");
    return 1;
  }
  bare::reply_ring replies(static_cast<bare::style>(style - styles.begin()), std::stoul(argv[3]),
                           std::stoul(argv[4]));
  // A server that never sleeps costs its client no wake-ups.
  const bool spins = argc > 5;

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
      for (std::size_t count = count_requests({input.data(), static_cast<std::size_t>(size)}, line_size);
           count > 0;) {
        const std::string_view bytes = replies.take(count);
        send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      }
    }
  }
}
