// Time, and tasks side by side.

#include <cowrk/join.hpp>

#include "io/task_group.hpp"
#include "loop/current_loop.hpp"

namespace cowrk {
namespace {

/// Keeps a sum with the clock from overflowing.
time_point deadline_after(const io::executor& loop, duration time) {
  return loop.now() + std::clamp(time, duration::zero(), from_seconds(1e9));
}

}  // namespace

task<> sleep(std::chrono::nanoseconds time) {
  io::executor& loop = detail::current_loop();
  co_await loop.sleep_until(deadline_after(loop, time));
}

task<> detail::run_all(std::vector<task<>> parts) {
  io::task_group group(current_loop());
  for (task<>& part : parts) group.start(std::move(part));
  co_await group.finish();
}

task<std::size_t> detail::run_any(std::vector<task<>> parts) {
  if (parts.empty()) fail("when_any needs at least one task");
  io::task_group group(current_loop(), io::task_group::decided_by::first);
  for (task<>& part : parts) group.start(std::move(part));
  co_await group.finish();
  co_return group.winner();
}

task<bool> detail::run_for(std::chrono::nanoseconds limit, task<> work) {
  io::executor& loop = current_loop();
  io::task_group group(loop);
  group.start(std::move(work));
  const bool has_ended = co_await group.finish(deadline_after(loop, limit));
  co_return has_ended;
}

}  // namespace cowrk
