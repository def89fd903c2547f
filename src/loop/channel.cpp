// What all channels share, whatever they carry.

#include <cowrk/channel.hpp>

#include <mutex>

#include "io/checkpoint.hpp"
#include "loop/current_loop.hpp"

namespace cowrk::detail {

struct channel_core::state {
  /// Ties the channel to that loop until its run ends. A scenario's set-up may thus fill one for its users.
  void enter(const io::executor& loop) {
    const std::weak_ptr<const void> own = loop.this_run();
    const std::lock_guard lock(run_guard);
    if (!run.owner_before(own) && !own.owner_before(run)) return;
    if (!run.expired()) fail("two threads use one channel; give each its own, or run the scenario with -t1");
    run = own;
  }

  /// Waits in `queue` until `is_ready`, or the close.
  task<bool> await(io::condition& queue, bool (state::*is_ready)() const) {
    io::executor& loop = current_loop();
    enter(loop);
    try {
      co_await io::checkpoint();
      while (!(this->*is_ready)() && !is_closed) {
        co_await queue.wait(loop);
        co_await io::checkpoint();
      }
    } catch (const io::task_cancelled&) {
      // It may have been woken for a value, or for room, that another can use.
      queue.notify_one();
      throw;
    }
    co_return (this->*is_ready)();
  }

  [[nodiscard]] bool has_room() const { return size < capacity && !is_closed; }
  [[nodiscard]] bool has_value() const { return size > 0; }

  std::size_t capacity = 0;
  std::size_t size = 0;
  bool is_closed = false;
  io::condition senders;
  io::condition receivers;
  std::mutex run_guard;
  std::weak_ptr<const void> run;
};

channel_core::channel_core(std::size_t capacity) : state_(std::make_unique<state>()) {
  if (capacity == 0) fail("a channel needs room for at least one value");
  state_->capacity = capacity;
}

channel_core::~channel_core() = default;

task<bool> channel_core::await_room() { return state_->await(state_->senders, &state::has_room); }
task<bool> channel_core::await_value() { return state_->await(state_->receivers, &state::has_value); }

void channel_core::note_added() {
  ++state_->size;
  state_->receivers.notify_one();
}

void channel_core::note_taken() {
  --state_->size;
  state_->senders.notify_one();
}

void channel_core::close() {
  if (const io::executor* const loop = io::executor::current()) state_->enter(*loop);
  abandon();
}

void channel_core::abandon() noexcept {
  state_->is_closed = true;
  state_->senders.notify_all();
  state_->receivers.notify_all();
}

bool channel_core::is_closed() const noexcept { return state_->is_closed; }

}  // namespace cowrk::detail
