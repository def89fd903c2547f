#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/clock.hpp"

namespace cowrk {

/// How one CPU has spent its time since the machine started.
struct cpu_times {
  /// What the kernel charged to threads.
  duration working{};
  /// What the hypervisor and interrupts took, and no thread was charged for.
  duration stolen{};
};

/// How long the calling thread has been on a CPU.
duration thread_cpu_time();

/// How the calling thread has spent its time so far, and what has kept it from running.
struct thread_usage {
  duration running{};
  duration waiting_for_cpu{};
  /// How long CPU quotas have held back this process's cgroup, summed over the CPUs.
  duration throttled{};
  /// How long the ring's SQPOLL thread has been working or waiting for a CPU. Its spinning is left out.
  duration sqpoll_busy{};
  /// By the CPU's number.
  std::vector<cpu_times> cpus;
  std::size_t current_cpu = 0;

  static thread_usage now();

  /// This thread's part of what its CPU has lost to steal and interrupts since `before`.
  [[nodiscard]] duration stolen_since(const thread_usage& before) const;
};

/// `stat` is the text of /proc/stat.
std::vector<cpu_times> parse_cpu_times(std::string_view stat);

/// The throttled time of a cgroup and those above it, in version 1 or 2. `membership` is the text of
/// /proc/self/cgroup, and `root` is where the cgroups are mounted.
duration throttled_time(std::string_view membership, const std::string& root);

/// `thread_usage::sqpoll_busy` for an io_uring descriptor. Linux reports the work from 6.9 on.
duration sqpoll_busy_time(int ring);

}  // namespace cowrk
