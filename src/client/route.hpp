#pragma once

#include <string>
#include <vector>

#include "engine/plan.hpp"

namespace cowrk::engine {

/// How to reach one origin. Each thread has its own copy.
struct route {
  /// What a thread has learnt about a server whose responses do not announce a close.
  enum class reuse : std::uint8_t { unknown, works, server_closes };

  net::url url;
  std::vector<net::address> addresses;
  /// The CONNECT request to send first, if any.
  std::string tunnel_request;
  /// Whether requests go to a proxy in absolute form.
  bool forwarded = false;
  /// The Proxy-Authorization line, with its line break, if any.
  std::string proxy_field;

  reuse reused_connections = reuse::unknown;
  bool spoke_http2 = false;
  std::uint64_t connects = 0;
};

/// The server to open sockets to for `url`: its own, the proxy, or the one of --connect-to.
net::host_port first_hop(const plan& run, const net::url& url);

/// Resolves `url`, without connecting.
route resolve_route(const plan& run, const net::url& url);

/// The same, for addresses that are already known.
route route_through(const plan& run, const net::url& url, std::vector<net::address> addresses);

/// Connects once and hangs up. Returns 0 or an errno value.
int try_address(const plan& run, const net::address& remote);

[[noreturn]] void fail_to_connect(const plan& run, const net::url& url, std::string_view reason);

/// Tries the addresses, and keeps the first that connects, or with --all-addresses each one that does.
/// Throws a setup_error if none does.
void keep_reachable(const plan& run, route& way);

/// The `nth` local address that suits `remote`, in rotation; null without --bind.
const net::address* local_address_for(const plan& run, const net::address& remote, std::uint64_t nth);

}  // namespace cowrk::engine
