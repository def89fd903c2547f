#pragma once

#include <optional>
#include <vector>

#include "io/options.hpp"
#include "net/address.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"
#include "wire/expectations.hpp"
#include "wire/grpc/schema.hpp"
#include "wire/websocket/message_rules.hpp"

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
  /// A server that was started again may have had to leave its port for the second one.
  std::pair<std::uint16_t, std::uint16_t> moved_port;
  /// The server that is measured, or in `versus` the build's. What goes to any other is counted.
  std::optional<net::host_port> tested;
  net::tls_options tls;
};

enum class reply_kind : std::uint8_t { whole, events, model_events, grpc };

/// How responses are read.
struct reply_format {
  reply_kind are = reply_kind::whole;
  /// Only for gRPC.
  std::shared_ptr<const wire::grpc_method> method;

  /// Whether they come piece by piece, and each piece is timed.
  [[nodiscard]] bool has_events() const noexcept {
    return are == reply_kind::grpc ? method && method->gives_stream : are != reply_kind::whole;
  }
};

/// What a request must meet to count for --goodput. The gaps are a request's longest.
struct goodput_limits {
  duration latency = duration::max();
  duration first_event = duration::max();
  duration event_gap = duration::max();
  duration ttft = duration::max();
  duration itl = duration::max();
  duration tpot = duration::max();
};

/// What --group-by sorts the arrivals by.
struct grouping {
  enum class key : std::uint8_t { none, header, address, status };

  key by = key::none;
  /// In lower case.
  std::string header;
  /// As it was given.
  std::string title;
};

/// The part of a plan that decides how requests are carried and timed.
struct options {
  duration timeout = std::chrono::seconds(2);
  std::uint64_t requests_per_connection = UINT64_MAX;
  bool http2 = false;
  bool http3 = false;
  /// Whether HTTP/3 sends requests before a resumed handshake has ended.
  bool zero_rtt = false;
  bool abort_on_timeout = false;
  bool batch_latency = false;
  /// Whether the cookies that a redirect sets go with the later hops of its request.
  bool redirect_cookies = false;
  bool reads_server_timing = false;
  grouping groups;
  wire::expectations expected;
  reply_format replies;
  std::optional<goodput_limits> goodput;
  /// Whether WebSocket messages go as text.
  bool sends_text = true;
  wire::message_rules messages;
  /// Whether a WebSocket is a subscription.
  bool receives_only = false;
  tracing trace = tracing::off;
  /// Null unless requests are logged.
  request_log* log = nullptr;
  network_options network;
  io::executor_options executor;

  /// --debug shows one attempt, and a second would only repeat it.
  [[nodiscard]] bool tries_once() const noexcept { return trace == tracing::exchanges; }
  [[nodiscard]] bool reads_every_head() const noexcept {
    return reads_server_timing || groups.by == grouping::key::header;
  }
  [[nodiscard]] bool multiplexes() const noexcept { return http2 || http3; }
};

}  // namespace cowrk::client
