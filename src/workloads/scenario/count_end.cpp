// What a user does once the run has no requests left to give.

#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {

/// A timer that is running would never be stopped if its user waited here. One that is forgotten must not
/// keep the load going, so this lasts for one timeout.
bool user_state::may_overrun() {
  if (step_timers == 0) return false;
  const time_point now = thread.worker.loop().now();
  if (overrun_ends == never) overrun_ends = now + thread.worker.plan().timeout;
  return now <= overrun_ends;
}

task<> user_state::park() {
  parked_at = std::min(parked_at, thread.worker.loop().now());
  const io::cancellation* const own = co_await io::own_cancellation();
  const std::uint64_t answers_before = answers;
  try {
    co_await thread.worker.park();
  } catch (const io::task_cancelled&) {
    // It may go if another request has made it needless. If time has run out on it, the scenario would blame
    // the server.
    if (answers != answers_before && own->cause == io::cancel_cause::request) throw;
  }
  co_await io::shielded(thread.worker.park());
}

task<> user_state::linger_until(time_point until) {
  lingers = answers != earlier_answers && until <= thread.pauses.limit;
  if (lingers) thread.pauses.latest_end = std::max(thread.pauses.latest_end, until);
  co_await thread.worker.loop().sleep_until(until);
}

bool user_state::judges_now() const {
  return counts_now() && (lingers || !thread.worker.ledger().is_closed()) &&
         !(has_read_unsent && *has_read_unsent);
}

}  // namespace cowrk::detail
