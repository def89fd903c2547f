#include "client/dial.hpp"

#include "client/trace.hpp"
#include "client/trust.hpp"
#include "wire/http1/response_reader.hpp"

namespace cowrk::client {
namespace {

task<error> open_tunnel(const route& to, net::stream& stream, time_point deadline) {
  error failure = co_await stream.send(to.tunnel_request, deadline);
  wire::response_reader reader;
  while (!failure) {
    std::string received;
    failure = co_await stream.recv(received, deadline);
    std::string_view input = received;
    // As after HEAD, no body follows the answer to CONNECT.
    const auto progress = reader.read(input, true, nullptr);
    if (progress == wire::response_reader::progress::malformed) co_return error("proxy_not_http");
    if (progress == wire::response_reader::progress::incomplete) continue;
    if (reader.head().status / 100 != 2)
      co_return named_error(fmt::format("proxy status {}", reader.head().status));
    stream.unread(input);
    break;
  }
  co_return failure;
}

/// A coroutine of its own, so that a plain connection has no frame for it.
task<error> shake_hands(context& thread, const route& to, net::stream& stream, const net::address& remote,
                        purpose use, bool counted) {
  const time_point started = thread.loop.now();
  const net::tls_peer peer{to.url.server.host, stays_on_loopback(thread.options.network, to.url, remote),
                           use == purpose::usual ? thread.options.http2 : use == purpose::http2};
  const error failure = co_await stream.start_tls(thread.tls(), peer, started + thread.options.timeout);
  if (!failure) {
    metrics::run_result& totals = thread.ledger.recorder(counted).totals;
    totals.handshake_time.record(to_microseconds(thread.loop.now() - started));
    ++(stream.tls()->resumed() ? totals.resumed_handshakes : totals.full_handshakes);
    const net::tls_terms terms = stream.tls()->terms();
    thread.ledger.counted().totals.agreed_tls.add(terms.version, terms.cipher, terms.group);
  } else if (const std::string_view problem = stream.certificate_problem(); !problem.empty()) {
    refuse_certificate(thread, to.url, problem);
  } else if (!failure.cause().starts_with("tls_")) {
    co_return named_error(fmt::format("tls handshake {}", failure.cause()));
  }
  co_return failure;
}

}  // namespace

endpoints next_endpoints(const context& thread, route& to) {
  const std::uint64_t nth = thread.first_address + to.connects++;
  const net::address& remote = to.addresses[nth % to.addresses.size()];
  return {remote, local_address_for(thread.options.network, remote, nth / to.addresses.size())};
}

void count_for_address(context& thread, const net::address& remote, error failure) {
  metrics::recorder& books = thread.recorder_now();
  if (books.groups && thread.options.groups.by == grouping::key::address)
    books.groups->count_error(books.group_named(remote.text()), metrics::error_kind::connect, failure);
}

task<error> dial(context& thread, route& to, net::stream& stream, connection_mark& mark, purpose use) {
  if (to.url.is_udp()) fail("udp:// has no streams; use connect_udp");
  const time_point started = thread.loop.now();
  const bool counted = thread.past_warmup();
  const time_point deadline = started + thread.options.timeout;
  const auto [remote, local] = next_endpoints(thread, to);
  if (!to.elsewhere.empty()) thread.has_dialled_elsewhere = true;
  error failure = co_await stream.connect(remote, local, deadline);
  const bool tunnels = !to.tunnel_request.empty() && (!to.forwarded || use != purpose::usual);
  if (!failure && tunnels) failure = co_await open_tunnel(to, stream, deadline);

  const time_point connected = thread.loop.now();
  if (!failure)
    thread.ledger.recorder(counted).totals.connect_time.record(to_microseconds(connected - started));
  if (!failure && to.url.secure()) failure = co_await shake_hands(thread, to, stream, remote, use, counted);
  if (!failure) {
    mark =
        thread.connections.enter(remote, started, connected, to.url.secure() ? thread.loop.now() : connected);
    co_return failure;
  }
  stream.close();
  if (failure == errors::timeout) failure = error("connect_timeout");
  count_for_address(thread, remote, failure);
  co_return failure;
}

io::waiter connect_backoff::after_failure(context& thread, metrics::step_index step, error cause,
                                          time_point started) {
  thread.recorder_now().outages.note_failure(started, thread.loop.now());
  thread.recorder_now().count_error(step, metrics::error_kind::connect, cause);
  const time_point now = thread.loop.now();
  if (metrics::failure_sampler& samples = thread.recorder_now().failures;
      samples.wants(step, cause.cause(), false, now)) {
    samples.add(step, cause.cause(),
                {.step = std::string(thread.ledger.counted().name_of(step)),
                 .at_s = to_seconds(thread.since_start(now))},
                now);
    if (thread.options.trace == tracing::exchanges) print_trace("! ", cause.cause());
  }
  return pause(thread.loop);
}

io::waiter connect_backoff::pause(io::executor& loop) {
  failures_ = std::min(failures_ + 1, 7U);
  return loop.sleep_for(std::chrono::milliseconds(1U << (failures_ - 1)));
}

}  // namespace cowrk::client
