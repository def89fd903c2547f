// Both ends of TCP connections on one executor. An operation is one round trip, or one connection.

#include "support/sockets.hpp"
#include "micro/meter.hpp"

namespace cowrk::bench {
namespace {

task<> echo(io::socket peer) {
  while (true) {
    const result<io::lease> received = co_await peer.recv();
    if (!received) co_return;
    for (std::string_view rest = received->bytes(); !rest.empty();) {
      const result<std::size_t> sent = co_await peer.send(rest);
      if (!sent) co_return;
      rest.remove_prefix(*sent);
    }
  }
}

task<> ping(io::socket peer, std::string_view message, meter& turns) {
  while (turns.next()) {
    const result<std::size_t> sent = co_await peer.send(message);
    if (!sent) fail("send: {}", sent.error().cause());
    for (std::size_t left = *sent; left > 0;) {
      const result<io::lease> received = co_await peer.recv();
      if (!received) fail("recv: {}", received.error().cause());
      left -= received->size();
    }
  }
}

void run_ping_pong(benchmark::State& state, const io::executor_options& options, std::int64_t connections,
                   std::size_t message_size = 64) {
  const std::string message(message_size, 'x');
  const auto loop = io::make_executor(options);
  meter turns(state, *loop);
  while (connections-- > 0) {
    auto [client, server] = test::connected_pair();
    loop->spawn(echo(io::socket(*loop, std::move(server))));
    loop->spawn(ping(io::socket(*loop, std::move(client)), message, turns));
  }
  loop->run();
}

void ping_pong(benchmark::State& state, const io::executor_options& options) {
  run_ping_pong(state, options, state.range(0));
}

void recv_mode(benchmark::State& state, const io::executor_options& base) {
  io::executor_options options = base;
  options.multishot = state.range(0) == 1;
  run_ping_pong(state, options, 64);
}

void queue_depth(benchmark::State& state, const io::executor_options& base) {
  io::executor_options options = base;
  options.queue_depth = static_cast<unsigned>(state.range(0));
  run_ping_pong(state, options, 256);
}

void buffer_size(benchmark::State& state, const io::executor_options& base) {
  io::executor_options options = base;
  options.recv_buffer = static_cast<std::size_t>(state.range(0));
  run_ping_pong(state, options, 16, 16384);
}

task<> connect_repeatedly(io::executor& loop, meter& turns) {
  test::listener server;
  io::socket listening(loop, std::move(server.fd));
  while (turns.next()) {
    io::socket client = std::move(*io::socket::open(loop, AF_INET));
    const error failure = co_await client.connect(server.address.view());
    if (failure) fail("connect: {}", failure.cause());
    result<descriptor> accepted = co_await listening.accept();
    // A reset leaves no TIME_WAIT behind, which would use up the ports.
    test::reset_on_close(client.fd());
    co_await client.close();
    co_await io::close(loop, std::move(*accepted));
  }
}

void connect_and_close(benchmark::State& state, const io::executor_options& options) {
  const auto loop = io::make_executor(options);
  // The executor does not see socket() and the two setsockopt() of each round.
  meter turns(state,
              [&] { return loop->system_calls() + 3 * static_cast<std::uint64_t>(state.iterations()); });
  loop->spawn(connect_repeatedly(*loop, turns));
  loop->run();
}

[[maybe_unused]] const bool sockets_registered =
    on_executors("ping_pong", ping_pong, every_executor, "connections", {1, 16, 256}) &&
    on_executors("recv_mode", recv_mode, {"uring"}, "multishot", {0, 1}) &&
    on_executors("queue_depth", queue_depth, {"uring"}, "entries", {1, 8, 64, 1024}) &&
    on_executors("buffer_size", buffer_size, {"uring", "epoll"}, "bytes", {512, 2048, 8192, 32768}) &&
    on_executors("connect_and_close", connect_and_close, every_executor);

}  // namespace
}  // namespace cowrk::bench
