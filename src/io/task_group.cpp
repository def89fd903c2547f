#include "io/task_group.hpp"

#include "core/assert.hpp"
#include "io/checkpoint.hpp"

namespace cowrk::io {

void task_group::start(task<> work) {
  member& added = members_.emplace_back(member{std::move(work), {.group = this, .parent = owner_}});
  ++running_;
  loop_.spawn(run(members_.size() - 1), &added.state);
}

task<> task_group::run(std::size_t place) {
  member& own = members_[place];
  own.state.has_siblings = members_.size() > 1;
  bool is_complete = false;
  try {
    task<>& work = *own.work;  // NOLINT(bugprone-unchecked-optional-access)
    if (!own.state.requested) {
      co_await work;
      is_complete = true;
      if (!own.state.requested) co_await checkpoint();
    }
  } catch (const task_cancelled&) {
    COWRK_ASSERT(own.state.requested);
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    cancel();
  }
  own.work.reset();
  // Cancellation ends a hold, but must not let the task win over the outcome that is on its way.
  if (holder_of(own.state) != nullptr) is_complete = false;
  if (is_complete && ++completed_ == (rule_ == decided_by::first ? 1 : members_.size())) decide(place);
  if (--running_ == 0) ended_.notify_all();
}

void task_group::decide(std::size_t place) {
  is_decided_ = true;
  winner_ = place;
  cancel();
  for (task_group* outer = above(); outer != nullptr; outer = outer->above()) ++outer->outcomes_on_the_way_;
}

void task_group::cancel() {
  for (member& each : members_) {
    if (each.work) loop_.cancel(each.state);
  }
}

task<> task_group::all_ended(time_point deadline) {
  if (deadline != never) {
    const bool is_in_time = co_await ended_.wait(loop_, deadline);
    if (!is_in_time) cancel();
  }
  if (running_ > 0) co_await ended_.wait(loop_);
}

task<bool> task_group::finish(time_point deadline) {
  if (members_.empty()) co_return true;
  if (owner_ != nullptr) {
    owner_->pending_group = this;
    if (owner_->requested) cancel();
  }
  co_await shielded(all_ended(deadline));
  if (owner_ != nullptr) owner_->pending_group = nullptr;
  for (task_group* outer = above(); outer != nullptr && is_decided_; outer = outer->above()) {
    if (--outer->outcomes_on_the_way_ == 0) outer->released_.notify_all();
  }
  if (failure_) std::rethrow_exception(failure_);
  if (!is_decided_ && owner_ != nullptr && owner_->requested) throw task_cancelled{};
  co_return is_decided_;
}

task_group* task_group::holder_of(const cancellation& own) noexcept {
  task_group* outer = own.group;
  while (outer != nullptr && (outer->rule_ != decided_by::first || outer->outcomes_on_the_way_ == 0))
    outer = outer->above();
  return outer;
}

task<> task_group::await_release(const cancellation& own) {
  while (!own.requested) {
    task_group* const race = holder_of(own);
    if (race == nullptr) co_return;
    co_await race->released_.wait(race->loop_);
  }
  throw task_cancelled{};
}

}  // namespace cowrk::io
