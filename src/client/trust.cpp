#include "client/trust.hpp"

#include <fmt/format.h>

namespace cowrk::client {

bool is_on_loopback(const network_options& network, const net::url& url) {
  return net::is_loopback_host(url.server.host) &&
         (!network.proxy || net::is_loopback_host(network.proxy->server.host)) &&
         (!network.connect_to || net::is_loopback_host(network.connect_to->host));
}

bool stays_on_loopback(const network_options& network, const net::url& url, const net::address& remote) {
  // A proxy on this machine passes the connection on to where --connect-to says.
  const bool is_passed_on =
      network.proxy && network.connect_to && !net::is_loopback_host(network.connect_to->host);
  return remote.is_loopback() && !is_passed_on && net::is_loopback_host(url.server.host);
}

void refuse_certificate(const context& thread, const net::url& url, std::string_view problem) {
  const bool was_asked_for = thread.options.network.tls.verify == net::verification::always;
  thread.end_run(
      fmt::format("the certificate of {} cannot be trusted ({}){}; give its authority with --cacert FILE, or "
                  "skip the check with -k or --insecure",
                  url.authority, problem, was_asked_for ? "" : ", and this run could send private data"));
}

}  // namespace cowrk::client
