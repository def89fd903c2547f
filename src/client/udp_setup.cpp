#include "client/udp_setup.hpp"

#include <algorithm>

#include "system/listening_sockets.hpp"

namespace cowrk::client {
namespace {

/// IPv4 addresses come as IPv6 writes them, so that the two can be compared.
std::string as_ipv6(std::string_view bytes) {
  using namespace std::string_literals;
  return bytes.size() == 4 ? "\0\0\0\0\0\0\0\0\0\0\xff\xff"s.append(bytes) : std::string(bytes);
}

std::string_view ip_bytes_of(const net::address& whole) {
  const bool is_ipv4 = whole.family() == AF_INET;
  return {reinterpret_cast<const char*>(whole.get()) +
              (is_ipv4 ? offsetof(sockaddr_in, sin_addr) : offsetof(sockaddr_in6, sin6_addr)),
          is_ipv4 ? sizeof(in_addr) : sizeof(in6_addr)};
}

}  // namespace

task<result<io::datagram_socket>> open_udp_socket(io::executor& loop, const net::address& remote,
                                                  io::address_view local) {
  result<io::datagram_socket> socket = io::datagram_socket::open(loop, remote.family(), local);
  if (!socket) co_return socket;
  io::io_awaitable attempt = socket->connect(remote.view());
  const error failure = co_await attempt;
  if (!failure) co_return socket;
  socket->reset();
  errno = attempt.error_number();
  co_return failure;
}

bool has_udp_listener(const net::address& server) {
  const auto serves = [wanted = as_ipv6(ip_bytes_of(server))](const listening_socket& each) {
    return each.address.find_first_not_of('\0') == std::string::npos || as_ipv6(each.address) == wanted;
  };
  const auto is_in = [&](std::string_view table) {
    return std::ranges::any_of(listening_sockets(table, server.port()), serves);
  };
  return server.is_local() && ((server.family() == AF_INET && is_in("udp")) || is_in("udp6"));
}

task<int> probe_udp(io::executor& loop, const net::address& remote, io::address_view local) {
  result<io::datagram_socket> socket = co_await open_udp_socket(loop, remote, local);
  if (!socket) co_return errno;
  if (!remote.is_local() || has_udp_listener(remote)) co_return 0;
  // The port may still be forwarded, as to a container. If it is not, the refusal comes at once.
  socket->send_now({});
  io::datagram_recv_awaitable answer = socket->recv(loop.now() + std::chrono::milliseconds(50));
  const result<io::datagram_batch> batch = co_await answer;
  co_return batch.error() == errors::timeout ? 0 : answer.error_number();
}

std::string refusal_of_datagram(std::size_t size) {
  if (size <= io::largest_datagram) return {};
  return fmt::format("a request has {} bytes, but a datagram holds at most {}", size, io::largest_datagram);
}

}  // namespace cowrk::client
