// Coroutines and the loop, without sockets.

#include "io/socket.hpp"
#include "micro/meter.hpp"

namespace cowrk::bench {
namespace {

void run_copies(benchmark::State& state, const io::executor_options& options, std::int64_t copies,
                task<> (*work)(io::executor&, meter&)) {
  const auto loop = io::make_executor(options);
  meter turns(state, *loop);
  while (copies-- > 0) loop->spawn(work(*loop, turns));
  loop->run();
}

[[gnu::noinline]] task<int> at_once() { co_return 1; }

void task_creation(benchmark::State& state, const io::executor_options& options) {
  run_copies(state, options, 1, [](io::executor& /*loop*/, meter& turns) -> task<> {
    while (turns.next()) {
      int value = co_await at_once();
      benchmark::DoNotOptimize(value);
    }
  });
}

void task_resumption(benchmark::State& state, const io::executor_options& options) {
  run_copies(state, options, 256, [](io::executor& loop, meter& turns) -> task<> {
    while (turns.next()) co_await loop.yield();
  });
}

void no_op(benchmark::State& state, const io::executor_options& options) {
  run_copies(state, options, state.range(0), [](io::executor& loop, meter& turns) -> task<> {
    while (turns.next()) co_await io::nop(loop);
  });
}

void timers(benchmark::State& state, const io::executor_options& options) {
  run_copies(state, options, state.range(0), [](io::executor& loop, meter& turns) -> task<> {
    while (turns.next()) co_await loop.sleep_for(std::chrono::microseconds(20));
  });
}

[[maybe_unused]] const bool tasks_registered =
    on_executors("task_creation", task_creation, {"uring", "epoll"}) &&
    on_executors("task_resumption", task_resumption, every_executor) &&
    on_executors("no_op", no_op, {"uring", "uring-nb"}, "batch", {1, 4, 16, 64, 256}) &&
    on_executors("timers", timers, every_executor, "sleepers", {1, 1000});

}  // namespace
}  // namespace cowrk::bench
