#pragma once

#include <sys/prctl.h>

namespace cowrk::io {

/// While it lives, the kernel does not add its usual 50 us to this thread's timed waits.
class exact_timers {
 public:
  exact_timers() { prctl(PR_SET_TIMERSLACK, 1UL); }
  exact_timers(const exact_timers&) = delete;
  exact_timers& operator=(const exact_timers&) = delete;
  ~exact_timers() { prctl(PR_SET_TIMERSLACK, former_slack_); }

 private:
  unsigned long former_slack_ = static_cast<unsigned long>(prctl(PR_GET_TIMERSLACK));
};

}  // namespace cowrk::io
