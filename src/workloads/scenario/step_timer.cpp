// The public step timer.

#include "workloads/scenario/user_state.hpp"

namespace cowrk {
namespace {

const wire::request_batch& timed_request(detail::thread_state& thread, metrics::step_index step) {
  const std::size_t place = step == metrics::no_step ? 0 : step + std::size_t{1};
  if (place >= thread.timed_requests.size()) thread.timed_requests.resize(place + 1);
  auto& known = thread.timed_requests[place];
  if (!known) known = std::make_unique<wire::request_batch>(wire::request_batch{.requests{{.step = step}}});
  return *known;
}

}  // namespace

void detail::timer_state::start(user_state& owner, step_id step, const client::route* to) {
  owner.stream_failure = {};
  owner.last.step = owner.thread.steps.index_of(step);
  owner.open_arrival(tracker, timed_request(owner.thread, owner.last.step), transactions);
  tracker.launch(to, 0, 1, owner.thread.worker.loop().now());
  user = &owner;
  ++owner.running_timers;
}

void detail::timer_state::end(error failure, error miss) {
  const time_point now = user->thread.worker.loop().now();
  // In a pipeline it is stopped next, and other users have pushed it out of the cache meanwhile.
  prefetch_whole(follower);
  user->note_answer();
  if (failure) {
    tracker.fail(0, failure == errors::timeout ? metrics::error_kind::timeout : metrics::error_kind::read,
                 failure, now);
  } else {
    tracker.respond(0, 0, never, now, 1, miss);
  }
  release();
}

void detail::timer_state::release() noexcept {
  tracker.close();
  if (user != nullptr) --std::exchange(user, nullptr)->running_timers;
}

step_timer::step_timer(std::unique_ptr<detail::timer_state> state) noexcept : state_(std::move(state)) {}
step_timer::step_timer() noexcept = default;
step_timer::step_timer(step_timer&& other) noexcept = default;

step_timer& step_timer::operator=(step_timer&& other) noexcept {
  const step_timer replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

step_timer::~step_timer() {
  if (state_) stop(state_->user->stream_failure ? state_->user->stream_failure : error("step_not_stopped"));
}

void step_timer::stop(error failure) {
  if (!state_) return;
  detail::user_state& owner = *state_->user;
  --owner.step_timers;
  state_->end(failure);
  owner.thread.spare_timers.push_back(std::move(state_));
}

task<step_timer> user::start(step_id step) {
  detail::thread_state& thread = state_.thread;
  co_await io::checkpoint();
  if (state_.must_park()) co_await state_.park();
  if (thread.worker.ledger().quota() == 0) co_return step_timer();

  if (thread.spare_timers.empty())
    thread.spare_timers.push_back(std::make_unique<detail::timer_state>(thread.worker.context()));
  thread.spare_timers.back()->start(state_, step);
  std::unique_ptr<detail::timer_state> timer = std::move(thread.spare_timers.back());
  thread.spare_timers.pop_back();
  if (state_.step_timers > 0) state_.latest_timer->follower = timer.get();
  state_.latest_timer = timer.get();
  ++state_.step_timers;
  co_return step_timer(std::move(timer));
}

}  // namespace cowrk
