#include "client/route.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "io/socket.hpp"
#include "wire/fields.hpp"

namespace cowrk::client {
namespace {

/// A short --timeout is for requests, and should not make a healthy server look unreachable.
constexpr duration least_probe_timeout = std::chrono::seconds(2);

task<> probe(io::executor& loop, const options& run, const net::address& remote, int& number) {
  result<io::socket> socket =
      io::socket::open(loop, remote.family(), local_address_for(run.network, remote, 0));
  if (!socket) {
    number = errno;
    co_return;
  }
  io::io_awaitable attempt =
      socket->connect(remote.view(), loop.now() + std::max(run.timeout, least_probe_timeout));
  co_await attempt;
  number = attempt.error_number();
}

}  // namespace

net::host_port first_hop(const options& run, const net::url& url) {
  return run.network.proxy ? run.network.proxy->server : run.network.connect_to.value_or(url.server);
}

route resolve_route(const options& run, const net::url& url) {
  if (run.network.unix_socket) return route_through(run, url, {*run.network.unix_socket});
  const net::host_port hop = first_hop(run, url);
  std::vector<net::address> addresses = net::resolve(hop.host, std::to_string(hop.port), run.network.family);
  if (!run.network.bind.empty()) {
    std::erase_if(addresses, [&](const net::address& remote) {
      return local_address_for(run.network, remote, 0).data == nullptr;
    });
    if (addresses.empty()) fail("--bind: no address is of the same IP version as {}", hop.text());
  }
  return route_through(run, url, std::move(addresses));
}

route route_through(const options& run, const net::url& url, std::vector<net::address> addresses) {
  route to{url, std::move(addresses)};
  if (!run.network.proxy) return to;
  if (const std::string& credentials = run.network.proxy->credentials; !credentials.empty()) {
    to.proxy_field = fmt::format("Proxy-Authorization: {}\r\n", wire::basic_credentials(credentials));
  }
  to.forwarded = url.scheme == "http" && !run.http2 && !run.network.connect_to;
  if (!to.forwarded) {
    const net::host_port end = run.network.connect_to.value_or(url.server);
    const std::string server = net::host_port{std::string(net::without_zone(end.host)), end.port}.text();
    to.tunnel_request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server, to.proxy_field);
  }
  return to;
}

int try_address(const options& run, const net::address& remote) {
  int number = ECANCELED;
  const auto loop = io::make_executor(
      {.kind = io::executor_kind::poll, .stop_flag = &interrupted, .factory = run.executor.factory});
  loop->spawn(probe(*loop, run, remote, number));
  loop->run();
  // A Unix socket whose queue is full has a listener, and a reset means that the connection was made first.
  if (number == EAGAIN || number == ECONNRESET || number == EPIPE) return 0;
  return number == ETIME ? ETIMEDOUT : number;
}

void fail_to_connect(const options& run, const net::url& url, std::string_view reason) {
  const auto& socket = run.network.unix_socket;
  fail("unable to connect to {} {}", socket ? socket->text() : first_hop(run, url).text(), reason);
}

void keep_reachable(const options& run, route& to) {
  std::vector<net::address> reachable;
  std::string left_out;
  int reason = 0;
  for (const net::address& remote : to.addresses) {
    if (const int number = try_address(run, remote)) {
      fail_if_interrupted();
      reason = number;
      left_out += fmt::format("warning: leaving out {}: {}\n", remote.text(), describe_errno(number));
      continue;
    }
    reachable.push_back(remote);
    if (!run.network.all_addresses) break;
  }
  if (reachable.empty()) fail_to_connect(run, to.url, describe_errno(reason));
  if (run.network.all_addresses) print_diagnostic(left_out);
  to.addresses = std::move(reachable);
}

io::address_view local_address_for(const network_options& network, const net::address& remote,
                                   std::uint64_t nth) {
  const auto suits = [&](const net::address& local) { return local.family() == remote.family(); };
  const auto& locals = network.bind;
  const auto suitable = static_cast<std::uint64_t>(std::count_if(locals.begin(), locals.end(), suits));
  if (suitable == 0) return {};
  nth %= suitable;
  return std::find_if(locals.begin(), locals.end(),
                      [&](const net::address& local) { return suits(local) && nth-- == 0; })
      ->view();
}

bool route_table::needs_tls() const {
  return std::any_of(routes_.begin(), routes_.end(), [](const route& to) { return to.url.secure(); });
}

std::size_t route_table::index_of(const net::url& url) {
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    if (routes_[i].url.origin() == url.origin()) return i;
  }
  route to = resolve_route(options_, url);
  // Trying blocks the thread, so it is done only where there is a choice to make.
  if (to.addresses.size() > 1) keep_reachable(options_, to);
  routes_.push_back(std::move(to));
  return routes_.size() - 1;
}

}  // namespace cowrk::client
