// What a user does once the run has no requests left to give.

#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {

bool user_state::may_overrun() {
  // The scenario may wait for all that it sends at once, and would then never see the counted response.
  const bool leaves_with_counted = counted_in_idle_turn == thread.worker.loop().idle_turns();
  return leaves_with_counted || may_finish_timing();
}

/// A timer that is forgotten must not keep the load going, so this lasts for one timeout.
bool user_state::may_finish_timing() {
  if (step_timers == 0) return false;
  const time_point now = thread.worker.loop().now();
  if (overrun_ends == never) overrun_ends = now + thread.worker.plan().timeout;
  return now <= overrun_ends;
}

task<> user_state::park() {
  has_parked = true;
  parked_at = std::min(parked_at, thread.worker.loop().now());
  return thread.worker.park();
}

task<> user_state::linger_until(time_point until) {
  if (has_answer && until <= thread.pauses.limit) {
    lingers = true;
    thread.pauses.latest_end = std::max(thread.pauses.latest_end, until);
  }
  co_await thread.worker.loop().sleep_until(until);
}

/// With a request parked, it may be a timeout that has woken the scenario, unless an answer has just come.
bool user_state::may_be_misled() const {
  return (has_read_unsent && *has_read_unsent) ||
         (has_parked && answered_in_idle_turn != thread.worker.loop().idle_turns());
}

bool user_state::judges_now() const {
  return counts_now() && (lingers || !thread.worker.ledger().is_closed()) && !may_be_misled();
}

}  // namespace cowrk::detail
