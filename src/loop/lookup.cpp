#include "loop/lookup.hpp"

#include "io/off_thread.hpp"

namespace cowrk::detail {
namespace {

std::vector<net::address> addresses_of(const net::host_port& server) {
  try {
    return net::resolve(server.host, std::to_string(server.port));
  } catch (const setup_error&) {
    return {};
  }
}

}  // namespace

task<std::vector<net::address>> look_up(io::executor& loop, net::host_port server) {
  if (on_look_up) on_look_up(server);
  if (net::is_numeric_host(server.host)) co_return addresses_of(server);
  const auto resolved = io::start_off_thread([server] { return addresses_of(server); });
  co_await io::await_outcome(loop, resolved, never);
  co_return resolved.get();
}

}  // namespace cowrk::detail
