// cowrk's side of the race against Boost.Asio, on the public awaitables.

#include <cowrk/channel.hpp>
#include <cowrk/join.hpp>

#include "micro/race.hpp"

namespace cowrk::bench::race {
namespace {

task<> echo(stream peer) {
  while (peer.is_open()) {
    const result<std::string_view> received = co_await peer.recv_view();
    if (received) co_await peer.send_view(*received);
  }
}

task<> ping(stream peer, bool is_timed, meter& turns) {
  const std::string message(message_size, 'x');
  while (turns.next()) {
    const error failure = co_await peer.send_view(message);
    if (failure) fail("send: {}", failure.cause());
    for (std::size_t left = message.size(); left > 0;) {
      task<result<std::string_view>> receive = peer.recv_view();
      if (is_timed) receive = with_timeout(time_limit, std::move(receive));
      const result<std::string_view> received = co_await receive;
      if (!received) fail("recv: {}", received.error().cause());
      left -= received->size();
    }
  }
}

template <bool IsTimed>
task<> ping_pong(event_loop& loop, benchmark::State& state, meter& turns) {
  listener server = loop.listen("127.0.0.1:0");
  std::vector<task<>> clients;
  for (std::int64_t i = 0; i < state.range(0); ++i) {
    result<stream> client = co_await connect("tcp://" + server.address());
    result<stream> peer = co_await server.accept();
    loop.spawn(echo(std::move(*peer)));
    clients.push_back(ping(std::move(*client), IsTimed, turns));
  }
  co_await when_all(std::move(clients));
}

task<> drain(channel<int>& values) {
  for (std::optional<int> value = 0; value;) value = co_await values.recv();
}

task<> pass_values(event_loop& loop, benchmark::State& state, meter& turns) {
  channel<int> values(static_cast<std::size_t>(state.range(0)));
  task_handle<> receiver = loop.spawn(drain(values));
  while (turns.next()) co_await values.send(1);
  values.close();
  co_await receiver.join();
}

task<int> give_one() { co_return 1; }

task<> spawn_and_join(event_loop& loop, benchmark::State& /*state*/, meter& turns) {
  while (turns.next()) {
    task_handle<int> spawned = loop.spawn(give_one());
    int value = co_await spawned.join();
    benchmark::DoNotOptimize(value);
  }
}

task<> cancel_loser(event_loop& /*loop*/, benchmark::State& /*state*/, meter& turns) {
  while (turns.next()) co_await when_any(sleep(time_limit), give_one());
}

using contest = task<> (*)(event_loop&, benchmark::State&, meter&);

task<> with_meter(event_loop& loop, benchmark::State& state, contest work) {
  meter turns(state, *io::executor::current());
  co_await work(loop, state, turns);
}

template <contest Work>
void run(benchmark::State& state, const io::executor_options& options) {
  event_loop loop(io::name_of(options.kind));
  loop.run(with_meter(loop, state, Work));
}

constexpr std::initializer_list<const char*> executors{"uring", "epoll"};

[[maybe_unused]] const bool registered =
    on_executors("race_ping_pong", run<ping_pong<false>>, executors, "connections", connection_counts) &&
    on_executors("race_timeout", run<ping_pong<true>>, executors, "connections", timed_connection_counts) &&
    on_executors("race_channel", run<pass_values>, executors, "capacity", channel_capacities) &&
    on_executors("race_spawn", run<spawn_and_join>, executors) &&
    on_executors("race_when_any", run<cancel_loser>, executors);

}  // namespace
}  // namespace cowrk::bench::race
