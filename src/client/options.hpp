#pragma once

#include <optional>
#include <vector>

#include "io/options.hpp"
#include "net/address.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"
#include "wire/expectations.hpp"

namespace cowrk::client {

class request_log;

/// What --debug prints. A scenario prints its own exchanges.
enum class tracing : std::uint8_t { off, misses, exchanges };

/// How to reach a server, where that is not simply by its URL.
struct network_options {
  std::optional<net::address> unix_socket;
  std::optional<net::host_port> connect_to;
  std::optional<net::url> proxy;
  std::vector<net::address> bind;
  int family = AF_UNSPEC;
  bool all_addresses = false;
  net::tls_options tls;
};

/// The part of a plan that decides how requests are carried and timed.
struct options {
  duration timeout = std::chrono::seconds(2);
  std::uint64_t requests_per_connection = UINT64_MAX;
  bool http2 = false;
  bool abort_on_timeout = false;
  bool batch_latency = false;
  wire::expectations expected;
  tracing trace = tracing::off;
  /// Null unless requests are logged.
  request_log* log = nullptr;
  network_options network;
  io::executor_options executor;
};

}  // namespace cowrk::client
