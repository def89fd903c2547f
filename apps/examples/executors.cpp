// A Google Benchmark of your own: one round trip over loopback, on each executor.
#include <cowrk/cowrk.hpp>

#include <benchmark/benchmark.h>

namespace {

cowrk::task<> echo(cowrk::listener& listener) {
  auto peer = co_await listener.accept();
  while (peer->is_open()) {
    const auto bytes = co_await peer->recv_view();
    if (bytes) co_await peer->send_view(*bytes);
  }
}

cowrk::task<> ping(std::string url, benchmark::State& state) {
  auto server = co_await cowrk::connect(url);
  while (state.KeepRunning()) {
    co_await server->send_view("x");
    const auto answer = co_await server->recv_view();
    if (!answer) state.SkipWithError("the connection failed");
  }
}

void round_trip(benchmark::State& state, const char* executor) {
  cowrk::event_loop loop(executor);
  cowrk::listener listener = loop.listen("127.0.0.1:0");
  loop.spawn(echo(listener));
  loop.run(ping("tcp://" + listener.address(), state));
}

BENCHMARK_CAPTURE(round_trip, uring, "uring")->UseRealTime();
BENCHMARK_CAPTURE(round_trip, epoll, "epoll")->UseRealTime();
BENCHMARK_CAPTURE(round_trip, poll, "poll")->UseRealTime();

}  // namespace
