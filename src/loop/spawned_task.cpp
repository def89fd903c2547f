#include "loop/spawned_task.hpp"

#include "core/assert.hpp"
#include "io/checkpoint.hpp"

namespace cowrk::detail {

/// What a spawned task and its claim share.
struct spawned_task : list_link {
  spawned_task(io::executor& executor, exception_handler handler)
      : loop(executor), on_exception(std::move(handler)) {}

  void end() {
    has_ended = true;
    changed.notify_all();
  }

  [[nodiscard]] bool has_unseen_exception() const { return exception && !is_exception_seen; }
  void note_exception_seen() {
    is_exception_seen = true;
    unlink();
    changed.notify_all();
  }
  void report_exception() {
    if (!has_unseen_exception()) return;
    note_exception_seen();
    on_exception(exception);
  }

  io::executor& loop;
  exception_handler on_exception;
  io::cancellation cancellation;
  io::condition changed;
  std::exception_ptr exception;
  bool is_exception_seen = false;
  bool has_ended = false;
  bool is_complete = false;
  bool is_claimed = true;
};

struct task_claim {
  explicit task_claim(std::shared_ptr<spawned_task> of) noexcept : claimed(std::move(of)) {}
  task_claim(const task_claim&) = delete;
  task_claim& operator=(const task_claim&) = delete;
  ~task_claim() {
    claimed->is_claimed = false;
    claimed->changed.notify_all();
  }

  std::shared_ptr<spawned_task> claimed;
};

namespace {

/// It lives in the task's frame, so it also sees the end of a task that the loop frees.
struct end_watch {
  explicit end_watch(std::shared_ptr<spawned_task> of) noexcept : watched(std::move(of)) {}
  end_watch(end_watch&&) noexcept = default;
  end_watch& operator=(end_watch&&) = delete;
  ~end_watch() {
    if (!watched) return;
    watched->end();
    watched->report_exception();
  }

  std::shared_ptr<spawned_task> watched;
};

task<> offer_exception(spawned_task& own) {
  while (own.has_unseen_exception() && own.is_claimed) co_await own.changed.wait(own.loop);
}

task<> run_spawned(end_watch watch, task<> work, list_link* unjoined) {
  spawned_task& own = *watch.watched;
  try {
    // Moved, so that its frame is freed before anyone learns that it has ended.
    task<> owned = std::move(work);
    co_await io::checkpoint();
    co_await owned;
    own.is_complete = true;
  } catch (const io::task_cancelled&) {
    COWRK_ASSERT(own.cancellation.requested);
  } catch (...) {
    own.exception = std::current_exception();
    if (unjoined != nullptr) unjoined->push_back(own);
  }
  own.end();
  if (own.exception) co_await io::shielded(offer_exception(own));
}

}  // namespace

std::shared_ptr<task_claim> spawn_task(io::executor& loop, task<> work, exception_handler on_exception,
                                       list_link* unjoined) {
  const auto own = std::make_shared<spawned_task>(loop, std::move(on_exception));
  loop.spawn(run_spawned(end_watch(own), std::move(work), unjoined), &own->cancellation);
  return std::make_shared<task_claim>(own);
}

void report_exceptions(list_link& unjoined) {
  while (unjoined.linked()) static_cast<spawned_task*>(unjoined.next())->report_exception();
}

void cancel(task_claim& claim) {
  spawned_task& own = *claim.claimed;
  if (!own.has_ended) own.loop.cancel(own.cancellation);
}

bool has_ended(const task_claim& claim) noexcept { return claim.claimed->has_ended; }

task<bool> await_end(task_claim* claim) {
  if (claim == nullptr) fail("join: the handle has no task");
  spawned_task& own = *claim->claimed;
  while (!own.has_ended) co_await own.changed.wait(own.loop);
  co_await io::checkpoint();
  if (own.exception) {
    own.note_exception_seen();
    std::rethrow_exception(own.exception);
  }
  co_return own.is_complete;
}

void refuse_second_join() { fail("join: the task's value has been taken already"); }

}  // namespace cowrk::detail
