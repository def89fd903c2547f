#include "io/task_group.hpp"

namespace cowrk::io {

void task_group::start(task<> work) {
  member& added = members_.emplace_back(member{std::move(work)});
  ++running_;
  loop_.spawn(run(added), &added.state);
}

task<> task_group::run(member& own) {
  try {
    task<>& work = *own.work;  // NOLINT(bugprone-unchecked-optional-access)
    co_await work;
  } catch (const task_cancelled&) {
    was_cut_short_ = true;
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
  own.work.reset();
  if (--running_ == 0 || failure_) changed_.notify_all();
}

task<> task_group::all_ended() {
  while (running_ > 0) co_await changed_.wait(loop_);
}

task<bool> task_group::finish(time_point deadline) {
  bool is_cancelled = false;
  try {
    if (running_ > 0 && !failure_) co_await changed_.wait(loop_, deadline);
  } catch (const task_cancelled&) {
    is_cancelled = true;
  }
  for (member& each : members_) {
    if (each.work) loop_.cancel(each.state);
  }
  if (running_ > 0) co_await shielded(all_ended());
  if (failure_) std::rethrow_exception(failure_);
  if (is_cancelled) throw task_cancelled{};
  co_return !was_cut_short_;
}

}  // namespace cowrk::io
