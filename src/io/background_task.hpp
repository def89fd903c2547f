#pragma once

#include "core/assert.hpp"
#include "io/executor.hpp"

namespace cowrk::io {

/// A task that runs beside its owner, who can wait for it or cancel it.
/// The owner must not destroy this, or anything that the task uses, until it has ended or the loop has
/// stopped.
class background_task {
 public:
  explicit background_task(executor& loop) : loop_(loop) {}
  background_task(const background_task&) = delete;
  background_task& operator=(const background_task&) = delete;
  ~background_task() = default;

  void start(task<> work) {
    COWRK_ASSERT(!running_);
    running_ = true;
    cancellation_ = {.parent = running_task};
    loop_.spawn(run(std::move(work)), &cancellation_);
  }

  [[nodiscard]] bool running() const noexcept { return running_; }

  /// Asks the task to end. It runs on until its pending operation has ended and its frames are unwound.
  void cancel() {
    if (running_) loop_.cancel(cancellation_);
  }

  /// Returns once the task has ended. If it has not by `deadline`, it is cancelled then.
  task<> finish(time_point deadline = never) {
    if (running_) co_await ended_.wait(loop_, deadline);
    cancel();
    if (running_) co_await ended_.wait(loop_);
  }

 private:
  task<> run(task<> work) {
    try {
      // Moved, so that its frame is freed before anyone learns that it has ended.
      task<> owned = std::move(work);
      co_await owned;
    } catch (const task_cancelled&) {
      COWRK_ASSERT(cancellation_.requested);
    }
    running_ = false;
    ended_.notify_all();
  }

  executor& loop_;
  cancellation cancellation_;
  condition ended_;
  bool running_ = false;
};

}  // namespace cowrk::io
