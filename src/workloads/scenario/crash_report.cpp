#include "workloads/scenario/crash_report.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <tuple>

#include "system/files.hpp"

namespace cowrk::scenarios {
namespace {

std::atomic<bool> explains_crashes = false;
thread_local bool runs_scenarios = false;

/// The thread's own stack may be what has run out.
struct signal_stack {
  signal_stack() {
    const stack_t stack{.ss_sp = memory->data(), .ss_size = memory->size()};
    sigaltstack(&stack, nullptr);
  }
  signal_stack(const signal_stack&) = delete;
  signal_stack& operator=(const signal_stack&) = delete;
  ~signal_stack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
  }

  std::unique_ptr<std::array<char, 65536>> memory = std::make_unique_for_overwrite<std::array<char, 65536>>();
};

void on_crash(int number) {
  if (runs_scenarios) {
    print_diagnostic(
        "cowrk: the scenario crashed. To find the line, build it with CXXFLAGS='-g -O0', and run the same "
        "command under gdb --args, with --debug added for one user\n");
  }
  std::ignore = std::raise(number);
}

}  // namespace

void explain_crashes() noexcept {
#ifndef COWRK_SANITIZED
  explains_crashes = true;
#endif
}

void watch_thread_for_crashes() {
  if (!explains_crashes) return;
  runs_scenarios = true;
  thread_local const signal_stack stack;
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(number, &action, nullptr);
}

}  // namespace cowrk::scenarios
