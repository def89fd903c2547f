#include "client/route.hpp"

#include <algorithm>

#include "client/quic_setup.hpp"
#include "client/udp_setup.hpp"
#include "core/errors.hpp"
#include "io/off_thread.hpp"
#include "io/socket.hpp"
#include "io/xdp/xdp_executor.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "wire/fields.hpp"

namespace cowrk::client {
namespace {

/// A short --timeout is for requests, and should not make a healthy server look unreachable.
constexpr duration least_probe_timeout = std::chrono::seconds(2);

task<> probe(io::executor& loop, const options& run, const net::url& url, const net::address& remote,
             int& number) {
  const time_point deadline = loop.now() + std::max(run.timeout, least_probe_timeout);
  if (url.is_udp()) {
    number = co_await probe_udp(loop, remote, local_address_for(run.network, remote, 0));
    co_return;
  }
  if (run.http3 && url.is_http()) {
    number = co_await probe_quic(loop, remote, local_address_for(run.network, remote, 0), deadline);
    co_return;
  }
  result<io::socket> socket =
      io::socket::open(loop, remote.family(), local_address_for(run.network, remote, 0));
  if (!socket) {
    number = errno;
    co_return;
  }
  io::io_awaitable attempt = socket->connect(remote.view(), deadline);
  co_await attempt;
  number = attempt.error_number();
}

/// Each is a thread, and a resolver that hangs keeps it for long.
constexpr unsigned most_open_lookups = 8;
/// A name that no connection has needed for that long is left alone.
constexpr duration longest_unused_name = std::chrono::seconds(30);

std::string list_addresses(const std::vector<net::address>& addresses) {
  std::string text;
  for (const net::address& each : addresses) text += (text.empty() ? "" : " and ") + each.text();
  return text;
}

route try_route(const options& run, const net::url& url) {
  try {
    route to = resolve_route(run, url);
    if (to.addresses.size() > 1) keep_reachable(run, to);
    return to;
  } catch (const setup_error&) {
    return {};
  }
}

}  // namespace

net::host_port first_hop(const options& run, const net::url& url) {
  net::host_port hop =
      run.network.proxy ? run.network.proxy->server : run.network.connect_to.value_or(url.server);
  if (hop.port == run.network.moved_port.first) hop.port = run.network.moved_port.second;
  return hop;
}

route resolve_route(const options& run, const net::url& url) {
  if (run.http3 && url.is_http() && !url.secure())
    fail("--http3 needs https://, and {} is plain", url.origin());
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
  const bool goes_by_url = !run.network.unix_socket && !run.network.connect_to;
  if (goes_by_url && run.network.tested && url.server != *run.network.tested)
    to.elsewhere = url.server.text();
  if (!run.network.unix_socket && !net::is_numeric_host(first_hop(run, url).host))
    to.name = std::make_shared<name_watch>();
  if (!run.network.proxy) return to;
  if (const std::string& credentials = run.network.proxy->credentials; !credentials.empty()) {
    to.proxy_field = fmt::format("Proxy-Authorization: {}\r\n", wire::basic_credentials(credentials));
  }
  to.forwarded = url.scheme == "http" && !run.http2 && !run.network.connect_to;
  const net::host_port end = run.network.connect_to.value_or(url.server);
  const std::string server = net::host_port{std::string(net::without_zone(end.host)), end.port}.text();
  to.tunnel_request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server, to.proxy_field);
  return to;
}

int try_address(const options& run, const net::url& url, const net::address& remote) {
  if (run.executor.kind == io::executor_kind::xdp && remote.family() != AF_UNIX)
    io::require_xdp_route(remote.view(), local_address_for(run.network, remote, 0));
  int number = ECANCELED;
  const auto loop = io::make_executor(
      {.kind = io::executor_kind::poll, .stop_flag = &interrupted, .factory = run.executor.factory});
  loop->spawn(probe(*loop, run, url, remote, number));
  loop->run();
  // A Unix socket whose queue is full has a listener, and a reset means that the connection was made first.
  if (number == EAGAIN || number == ECONNRESET || number == EPIPE) return 0;
  return number == ETIME ? ETIMEDOUT : number;
}

void fail_to_connect(const options& run, const net::url& url, std::string_view reason) {
  if (run.http3 && url.is_http()) {
    fail("--http3: {} does not answer QUIC on UDP: {}; check that it serves HTTP/3, or leave the flag out",
         first_hop(run, url).text(), reason);
  }
  const auto& socket = run.network.unix_socket;
  fail("unable to connect to {} {}", socket ? socket->text() : first_hop(run, url).text(), reason);
}

void keep_reachable(const options& run, route& to) {
  std::vector<net::address> reachable;
  std::string left_out;
  int reason = 0;
  for (const net::address& remote : to.addresses) {
    if (const int number = try_address(run, to.url, remote)) {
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

void route_table::prepare(io::executor& loop) const {
  const network_options& network = options_.network;
  for (const route& to : routes_) {
    for (const net::address& remote : to.addresses) {
      for (std::size_t nth = 0; nth < std::max<std::size_t>(network.bind.size(), 1); ++nth)
        loop.prepare_for(remote.view(), local_address_for(network, remote, nth));
    }
  }
}

bool route_table::needs_tls() const {
  return std::any_of(routes_.begin(), routes_.end(), [](const route& to) { return to.url.secure(); });
}

void route_table::follow_names(time_point now, std::vector<std::string>& warnings) {
  const bool had_room = open_lookups_ < most_open_lookups;
  open_lookups_ = 0;
  const auto follow = [&](route& to, bool is_planned) {
    if (!to.name || !to.follows_name) return;
    name_watch::news news = to.name->poll(options_, to, now, had_room && open_lookups_ < most_open_lookups);
    open_lookups_ += news.is_looking ? 1 : 0;
    if (news.addresses.empty() || news.addresses == to.addresses) return;
    if (is_planned && !std::exchange(to.has_followed_name, true)) {
      warnings.push_back(
          fmt::format("a server's name changed from {} to {} during the run, so any later connection went "
                      "there; --connect-to keeps to one address",
                      list_addresses(to.addresses), list_addresses(news.addresses)));
    }
    to.addresses = std::move(news.addresses);
    to.reused_connections = route::reuse::unknown;
  };
  for (route& planned : routes_) follow(planned, true);
  for (auto& [origin, known] : lookups_) {
    if (known.found && (known.found.use_count() > 1 || now - known.asked_at < longest_unused_name))
      follow(*known.found, false);
  }
}

route_table::lookup& route_table::remembered(const std::string& origin, time_point now) {
  if (lookups_.size() == most_remembered && !lookups_.contains(origin)) {
    lookups_.erase(std::min_element(lookups_.begin(), lookups_.end(), [](const auto& a, const auto& b) {
      return a.second.asked_at < b.second.asked_at;
    }));
  }
  lookup& own = lookups_[origin];
  own.asked_at = now;
  return own;
}

task<result<std::shared_ptr<route>>> route_table::find(io::executor& loop, const net::url& url) {
  const std::string origin = url.origin();
  for (route& planned : routes_) {
    if (planned.url.origin() == origin) co_return borrowed(planned);
  }
  if (const lookup& known = remembered(origin, loop.now()); known.found) co_return known.found;
  route found;
  if (options_.network.unix_socket || net::is_numeric_host(first_hop(options_, url).host)) {
    found = try_route(options_, url);
  } else {
    lookup& own = remembered(origin, loop.now());
    // A failure stands for a second, so that many users do not start a thread each.
    const bool is_stale = own.outcome.valid() && loop.now() - own.started > std::chrono::seconds(1) &&
                          own.outcome.wait_for(duration::zero()) == std::future_status::ready &&
                          own.outcome.get().addresses.empty();
    if (!own.outcome.valid() || is_stale) {
      own.outcome = io::start_off_thread([run = options_, url] { return try_route(run, url); });
      own.started = loop.now();
    }
    const std::shared_future<route> outcome = own.outcome;
    const bool is_ready = co_await io::await_outcome(loop, outcome, loop.now() + options_.timeout);
    if (is_ready) found = outcome.get();
  }
  if (found.addresses.empty()) co_return error("unreachable_host");
  // Another user may have added it meanwhile.
  lookup& ended = remembered(origin, loop.now());
  if (!ended.found) ended.found = std::make_shared<route>(std::move(found));
  co_return ended.found;
}

}  // namespace cowrk::client
