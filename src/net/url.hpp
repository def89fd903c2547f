#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cowrk::net {

struct host_port {
  /// An IPv6 literal comes without its brackets.
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
  bool operator==(const host_port&) const = default;
};

struct url {
  /// http, https, ws, wss, tcp, tls or udp.
  std::string scheme;
  host_port server;
  /// The host and port as typed, without an IPv6 zone: the Host header's value.
  std::string authority;
  /// The path and query as typed.
  std::string target;
  /// The decoded "user:password", if the URL has one.
  std::string credentials;

  [[nodiscard]] bool secure() const { return scheme == "https" || scheme == "wss" || scheme == "tls"; }
  [[nodiscard]] bool is_http() const { return scheme.starts_with("http"); }
  [[nodiscard]] bool is_websocket() const { return scheme.starts_with("ws"); }
  [[nodiscard]] bool is_udp() const { return scheme == "udp"; }
  /// Whether it is tcp:// or tls://.
  [[nodiscard]] bool is_raw_stream() const { return is_raw() && !is_udp(); }
  /// The same, or udp://.
  [[nodiscard]] bool is_raw() const { return !is_http() && !is_websocket(); }
  /// Equal for URLs that may share a connection.
  [[nodiscard]] std::string origin() const;
  /// The authority with its zone, for a URL that leads to the same server.
  [[nodiscard]] std::string scoped_authority() const;
};

/// `host` without the zone of a scoped IPv6 address, which means nothing to another machine.
std::string_view without_zone(std::string_view host);

/// Throws a setup_error that names what is wrong.
url parse_url(std::string_view text);

/// HOST:PORT. Port 0 is allowed.
host_port parse_host_port(std::string_view text);

/// Whether `text` starts with a scheme and "://".
bool is_absolute_url(std::string_view text);

/// `text` with http:// in front if it starts with HOST:PORT. A word without a port is never taken for a host.
std::string with_implied_scheme(std::string_view text);

/// Resolves a Location header against the URL that gave it.
url resolve_reference(const url& base, std::string_view reference);

/// How a message cites text that may be a URL: without a password, and without the query.
std::string citable_url(std::string_view text);

/// `text` with the password of a URL in it replaced by stars.
std::string mask_password(std::string_view text);

}  // namespace cowrk::net
