#include "client/route.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "net/tcp.hpp"

namespace cowrk::engine {

net::host_port first_hop(const plan& run, const net::url& url) {
  return run.network.proxy ? run.network.proxy->server : run.network.connect_to.value_or(url.server);
}

route resolve_route(const plan& run, const net::url& url) {
  if (run.network.unix_socket) return route_through(run, url, {*run.network.unix_socket});
  const net::host_port hop = first_hop(run, url);
  std::vector<net::address> addresses = net::resolve(hop.host, std::to_string(hop.port), run.network.family);
  if (!run.network.bind.empty()) {
    std::erase_if(addresses,
                  [&](const net::address& remote) { return local_address_for(run, remote, 0) == nullptr; });
    if (addresses.empty()) fail("--bind: no address is of the same IP version as {}", hop.text());
  }
  return route_through(run, url, std::move(addresses));
}

route route_through(const plan& run, const net::url& url, std::vector<net::address> addresses) {
  route way{url, std::move(addresses)};
  if (!run.network.proxy) return way;
  if (const std::string& credentials = run.network.proxy->credentials; !credentials.empty()) {
    way.proxy_field = fmt::format("Proxy-Authorization: {}\r\n", wire::basic_credentials(credentials));
  }
  way.forwarded = url.scheme == "http" && !run.http2 && !run.network.connect_to;
  if (!way.forwarded) {
    const std::string server = run.network.connect_to.value_or(url.server).text();
    way.tunnel_request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server, way.proxy_field);
  }
  return way;
}

int try_address(const plan& run, const net::address& remote) {
  // A short --timeout is for requests, and should not make a healthy server look unreachable.
  const duration patience = std::max<duration>(run.timeout, std::chrono::seconds(2));
  return net::try_connect(remote, local_address_for(run, remote, 0), patience);
}

void fail_to_connect(const plan& run, const net::url& url, std::string_view reason) {
  const auto& socket = run.network.unix_socket;
  fail("unable to connect to {} {}", socket ? socket->text() : first_hop(run, url).text(), reason);
}

void keep_reachable(const plan& run, route& way) {
  std::vector<net::address> reachable;
  std::string left_out;
  int reason = 0;
  for (const net::address& remote : way.addresses) {
    if (const int number = try_address(run, remote)) {
      reason = number;
      left_out += fmt::format("warning: leaving out {}: {}\n", remote.text(), describe_errno(number));
      continue;
    }
    reachable.push_back(remote);
    if (!run.network.all_addresses) break;
  }
  if (reachable.empty()) fail_to_connect(run, way.url, describe_errno(reason));
  if (run.network.all_addresses) print_diagnostic(left_out);
  way.addresses = std::move(reachable);
}

const net::address* local_address_for(const plan& run, const net::address& remote, std::uint64_t nth) {
  const auto suits = [&](const net::address& local) { return local.family() == remote.family(); };
  const auto& locals = run.network.bind;
  const auto suitable = static_cast<std::uint64_t>(std::count_if(locals.begin(), locals.end(), suits));
  if (suitable == 0) return nullptr;
  nth %= suitable;
  return &*std::find_if(locals.begin(), locals.end(),
                        [&](const net::address& local) { return suits(local) && nth-- == 0; });
}

}  // namespace cowrk::engine
