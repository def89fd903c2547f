#include "client/dial.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {
namespace {

task<error> open_tunnel(const route& way, net::stream& stream, time_point deadline) {
  error failure = co_await stream.send(way.tunnel_request, deadline);
  wire::head_cache cache;
  wire::response_reader reader(cache);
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

}  // namespace

task<error> dial(worker& owner, route& way, net::stream& stream) {
  const time_point started = clock::now();
  const time_point deadline = started + owner.plan().timeout;
  // Numbered across the threads, so that they spread evenly over the addresses.
  const std::uint64_t nth = owner.part().offset + way.connects++;
  // A copy, since a script may change the route while the kernel still reads the address.
  const net::address remote = way.addresses[nth % way.addresses.size()];
  error failure = co_await stream.connect(
      remote, local_address_for(owner.plan(), remote, nth / way.addresses.size()), deadline);
  if (!failure && !way.tunnel_request.empty()) failure = co_await open_tunnel(way, stream, deadline);

  const time_point connected = clock::now();
  if (!failure) owner.records(true).totals.connect_time.record(to_microseconds(connected - started));
  if (!failure && way.url.secure()) {
    failure = co_await stream.start_tls(owner.tls(), way.url.server.host, connected + owner.plan().timeout);
    metrics::run_result& totals = owner.records(true).totals;
    if (!failure) {
      totals.handshake_time.record(to_microseconds(clock::now() - connected));
      ++(stream.tls()->resumed() ? totals.resumed_handshakes : totals.full_handshakes);
    } else if (!failure.cause().starts_with("tls_")) {
      failure = named_error(fmt::format("tls handshake {}", failure.cause()));
    }
  }
  if (failure) stream.close();
  co_return failure == errors::timeout ? error("connect_timeout") : failure;
}

io::waiter connect_backoff::after_failure(worker& owner, step_index step, error cause) {
  owner.records_now().fault_of(step, fault::connect, cause);
  failures_ = std::min(failures_ + 1, 7U);
  return owner.loop().sleep_for(std::chrono::milliseconds(1U << (failures_ - 1)));
}

}  // namespace cowrk::engine
