#include "app/duet.hpp"

#include <future>
#include <utility>

namespace cowrk::app {
namespace {

/// For the threads of both runs to wake up in.
constexpr duration lead = std::chrono::milliseconds(5);

}  // namespace

void duet::part::arrive() {
  if (std::exchange(has_arrived_, true)) return;
  ++both_->arrivals_;
  both_->start_ = clock::now() + lead;
  both_->changed_.notify_all();
}

time_point duet::part::await_start() {
  arrive();
  both_->changed_.wait(turn_, [&] { return both_->arrivals_ == 2; });
  const time_point start = both_->start_ + delay_;
  turn_.unlock();
  return start;
}

void duet::part::end_load() {
  if (!turn_.owns_lock()) turn_.lock();
}

void duet::run(const player& body, duration delay) {
  part own(*this, delay);
  try {
    body(own);
  } catch (...) {
    own.arrive();
    throw;
  }
  own.arrive();
}

void duet::play(const player& first, const player& second, duration offset) {
  duet both;
  // If the first throws, this waits for the second.
  std::future<void> other = std::async(std::launch::async, [&] { both.run(second, offset); });
  both.run(first, {});
  other.get();
}

}  // namespace cowrk::app
