// The ping-pong of sockets.cpp, on the public awaitables.

#include <cowrk/join.hpp>

#include "micro/meter.hpp"

namespace cowrk::bench::on_public_api {
namespace {

task<> echo(stream peer) {
  while (peer.is_open()) {
    const result<std::string_view> received = co_await peer.recv_view();
    if (received) co_await peer.send_view(*received);
  }
}

task<> ping(stream peer, std::string_view message, meter& turns) {
  while (turns.next()) {
    const error failure = co_await peer.send_view(message);
    if (failure) fail("send: {}", failure.cause());
    for (std::size_t left = message.size(); left > 0;) {
      const result<std::string_view> received = co_await peer.recv_view();
      if (!received) fail("recv: {}", received.error().cause());
      left -= received->size();
    }
  }
}

task<> play(event_loop& loop, benchmark::State& state) {
  const std::string message(64, 'x');
  listener server = loop.listen("127.0.0.1:0");
  meter turns(state, *io::executor::current());
  std::vector<task<>> clients;
  for (std::int64_t i = 0; i < state.range(0); ++i) {
    result<stream> client = co_await connect("tcp://" + server.address());
    result<stream> peer = co_await server.accept();
    loop.spawn(echo(std::move(*peer)));
    clients.push_back(ping(std::move(*client), message, turns));
  }
  co_await when_all(std::move(clients));
}

void ping_pong(benchmark::State& state, const io::executor_options& options) {
  event_loop loop(io::name_of(options.kind));
  loop.run(play(loop, state));
}

[[maybe_unused]] const bool registered =
    on_executors("public_ping_pong", ping_pong, {"uring", "epoll"}, "connections", {1, 16, 256});

}  // namespace
}  // namespace cowrk::bench::on_public_api
