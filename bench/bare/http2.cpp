// An HTTP/2 server that costs as little as one can. A request without a body gets an API's reply, and one
// with a body gets one fixed gRPC message. It trusts its clients to keep their windows open.

#include <string>
#include <vector>

#include "http2_replies.hpp"
#include "sockets.hpp"

namespace {

using namespace std::string_view_literals;

enum frame_type : std::uint8_t { data = 0, headers = 1, settings = 4, ping = 6, window_update = 8 };
constexpr unsigned end_stream = 1;
constexpr unsigned ack = 1;
constexpr unsigned end_headers = 4;
constexpr std::size_t preface_size = 24;
constexpr std::size_t frame_head_size = 9;
constexpr auto no_stream = "\0\0\0\0"sv;
/// About a gigabyte, which outlasts a benchmark.
constexpr auto large_window = "\x40\0\0\0"sv;

void add_frame(std::string& out, frame_type type, unsigned flags, std::string_view stream,
               std::string_view payload) {
  out += {'\0', static_cast<char>(payload.size() >> 8U), static_cast<char>(payload.size()),
          static_cast<char>(type), static_cast<char>(flags)};
  out.append(stream).append(payload);
}

struct peer {
  std::string unread;
  bool has_greeted = false;
  std::size_t replies = 0;
};

/// Returns what is left of `input` after its whole frames.
std::string_view answer(peer& from, const std::vector<bare::http2_reply>& replies, std::string& out) {
  std::string_view input = from.unread;
  const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(input[at]); };
  while (input.size() >= frame_head_size) {
    const std::size_t size = byte(0) << 16U | byte(1) << 8U | byte(2);
    if (input.size() < frame_head_size + size) break;
    const std::string_view stream = input.substr(5, 4);
    if (byte(3) == headers && (byte(4) & end_stream) != 0) {
      const bare::http2_reply& reply = replies[from.replies++ % replies.size()];
      add_frame(out, headers, end_headers, stream, reply.block);
      add_frame(out, data, end_stream, stream, reply.body);
    } else if (byte(3) == data && (byte(4) & end_stream) != 0) {
      add_frame(out, headers, end_headers, stream, "\x88\x0f\x10\020application/grpc"sv);
      add_frame(out, data, 0, stream, "\0\0\0\0\x07\x0a\x05hello"sv);
      add_frame(out, headers, end_headers | end_stream, stream, "\0\x0bgrpc-status\0010"sv);
    } else if ((byte(3) == settings || byte(3) == ping) && (byte(4) & ack) == 0) {
      add_frame(out, static_cast<frame_type>(byte(3)), ack, no_stream,
                input.substr(frame_head_size, byte(3) == ping ? size : 0));
    }
    input.remove_prefix(frame_head_size + size);
  }
  return input;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a bad number may end the program.
int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: bare-http2 PORT\n");
    return 1;
  }
  const std::vector<bare::http2_reply> replies = bare::http2_replies();
  const int listener = bare::loopback_socket(std::stoi(argv[1]), bind);
  bare::checked(listen(listener, 1024), "listen");
  bare::poller poller;
  poller.watch(listener);
  std::vector<peer> peers(1024);
  std::array<char, 65536> input{};
  std::string out;
  while (true) {
    for (const epoll_event& event : poller.wait(0)) {
      const int fd = event.data.fd;
      if (fd == listener) {
        poller.watch(bare::checked(accept(listener, nullptr, nullptr), "accept"));
        continue;
      }
      peer& from = peers.at(static_cast<std::size_t>(fd));
      const ssize_t size = recv(fd, input.data(), input.size(), 0);
      if (size <= 0) {
        from = {};
        close(fd);
        continue;
      }
      from.unread.append(input.data(), static_cast<std::size_t>(size));
      out.clear();
      if (!from.has_greeted) {
        if (from.unread.size() < preface_size) continue;
        from.unread.erase(0, preface_size);
        from.has_greeted = true;
        add_frame(out, settings, 0, no_stream, "");
        add_frame(out, window_update, 0, no_stream, large_window);
      }
      from.unread.erase(0, from.unread.size() - answer(from, replies, out).size());
      send(fd, out.data(), out.size(), MSG_NOSIGNAL);
    }
  }
}
