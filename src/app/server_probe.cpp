#include "app/server_probe.hpp"

#include <netinet/in.h>
#include <poll.h>

#include <atomic>

#include "client/route.hpp"
#include "client/udp_setup.hpp"
#include "core/errors.hpp"
#include "system/descriptor.hpp"

namespace cowrk::app {
namespace {

/// Returns the port that the socket got, or zero. It never listens.
std::uint16_t try_to_bind(int type, std::uint16_t port, int reuses_address = 0) {
  const descriptor socket(::socket(AF_INET, type | SOCK_CLOEXEC, 0));
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &reuses_address, sizeof reuses_address);
  sockaddr_in local{.sin_family = AF_INET, .sin_port = htons(port)};
  socklen_t size = sizeof local;
  auto* const address = reinterpret_cast<sockaddr*>(&local);
  if (::bind(socket.get(), address, size) != 0 || ::getsockname(socket.get(), address, &size) != 0) return 0;
  return ntohs(local.sin_port);
}

bool await_socket(const descriptor& socket, short event, const std::function<bool()>& is_worth_waiting) {
  pollfd wanted{socket.get(), event, 0};
  while (::poll(&wanted, 1, 10) <= 0) {
    if (!is_worth_waiting()) return false;
  }
  return true;
}

readiness probe_address(const engine::plan& plan, const net::address& remote,
                        const std::function<bool()>& is_worth_waiting) {
  using enum readiness;
  if (plan.url.is_udp()) return client::has_udp_listener(remote) ? ready : silent;
  if (plan.http3) return client::try_address(plan, plan.url, remote) == 0 ? ready : silent;
  const descriptor socket(::socket(remote.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), remote.get(), remote.size) != 0 && errno != EINPROGRESS) return silent;
  if (!await_socket(socket, POLLOUT, is_worth_waiting)) return silent;

  // A server of any protocol shows that it is at work by closing a connection on which nothing will come.
  const bool speaks_http1 = !plan.url.secure() && !plan.url.is_raw() && !plan.http2;
  const std::string request =
      speaks_http1 ? fmt::format("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", plan.url.authority) : "";
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) return silent;
  if (!speaks_http1) ::shutdown(socket.get(), SHUT_WR);
  if (!await_socket(socket, POLLIN, is_worth_waiting)) return silent;
  // Closing with a reply unread would reset the connection, which some servers do not survive.
  std::vector<char> reply(65536);
  readiness state = speaks_http1 ? silent : ready;
  for (const stopwatch reading; await_socket(socket, POLLIN, [] { return false; });) {
    const ssize_t size = ::recv(socket.get(), reply.data(), reply.size(), 0);
    if (size <= 0) return state;
    if (state == silent) {
      ::shutdown(socket.get(), SHUT_WR);
      const std::string_view head(reply.data(), static_cast<std::size_t>(size));
      state = head.starts_with("HTTP/1.1 503") || head.starts_with("HTTP/1.0 503") ? unavailable : ready;
    }
    if (reading.elapsed() > std::chrono::milliseconds(100)) break;
  }
  return state;
}

}  // namespace

bool can_have_again(std::uint16_t port) {
  // The option gets past lingering connections only if their server had set it too.
  return try_to_bind(SOCK_STREAM, port, 1) != 0 && try_to_bind(SOCK_DGRAM, port) != 0;
}

std::uint16_t free_port() {
  // The server that was given the last one may not have bound it yet.
  static std::atomic<std::uint16_t> last = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint16_t port = try_to_bind(SOCK_STREAM, 0);
    if (port != 0 && try_to_bind(SOCK_DGRAM, port) != 0 && last.exchange(port) != port) return port;
  }
  fail("there is no free port for the server: {}", describe_errno(errno));
}

bool is_listening(const engine::plan& plan) {
  const std::vector<net::address> addresses = client::resolve_route(plan, plan.url).addresses;
  if (!plan.url.is_udp()) {
    return std::ranges::any_of(addresses, [&](const net::address& remote) {
      return client::try_address(plan, plan.url, remote) == 0;
    });
  }
  if (!std::ranges::all_of(addresses, &net::address::is_local))
    fail("a UDP server that cowrk starts must be on this machine, since only its socket shows that it is up");
  return std::ranges::any_of(addresses, client::has_udp_listener);
}

readiness probe_server(const engine::plan& plan, const std::function<bool()>& is_worth_waiting) {
  for (const net::address& remote : client::resolve_route(plan, plan.url).addresses) {
    if (const readiness state = probe_address(plan, remote, is_worth_waiting); state != readiness::silent)
      return state;
  }
  return readiness::silent;
}

}  // namespace cowrk::app
