#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace cowrk {

/// Set by SIGINT and SIGTERM, after `defer_interrupts`. Runs and servers end when they see it.
inline std::atomic<bool> interrupted = false;

/// A process group that must not outlive an interrupt, or zero.
inline std::atomic<pid_t> child_group = 0;

/// From now on, SIGINT and SIGTERM print `last_words` and end the process with `exit_code`, wherever it is:
/// a read from a pipe, a resolver or a script's endless loop would never look at a flag.
void exit_on_interrupt(std::string_view last_words, int exit_code);

/// There is now something to lose, so a signal only sets `interrupted`.
/// Another one, a second or more later, ends the process at once.
void defer_interrupts() noexcept;

/// Throws a setup_error if `interrupted` is set.
void fail_if_interrupted();

/// While it lives, SIGINT and SIGTERM do not reach this thread.
class interrupts_blocked {
 public:
  interrupts_blocked() noexcept;
  interrupts_blocked(const interrupts_blocked&) = delete;
  interrupts_blocked& operator=(const interrupts_blocked&) = delete;
  ~interrupts_blocked();

 private:
  sigset_t before_{};
};

}  // namespace cowrk
