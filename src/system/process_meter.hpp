#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <vector>

#include "system/process_list.hpp"

namespace cowrk {

struct process_use {
  /// Nothing if some of it could not be seen.
  std::optional<duration> cpu;
  std::uint64_t context_switches = 0;
  /// Of the processes' resident memory, added up.
  std::uint64_t peak_memory_bytes = 0;
};

/// Measures a process, with all its threads and descendants.
class process_meter {
 public:
  /// Without `counts_root`, only the descendants of `root` count.
  process_meter(pid_t root, bool counts_root);

  /// What they have used since the last call.
  process_use take();
  /// Call it often, to see processes and threads before they end. It keeps to 1% of the caller's time.
  void glance();

  /// Those that ran at the last look.
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// Whether one of them has a socket that takes connections or datagrams on this port, or may have one.
  [[nodiscard]] bool may_listen_on(std::uint16_t port) const;

 private:
  struct member {
    process_stat stat;
    /// With that of the children that it has collected.
    duration cpu{};
    std::uint64_t highest_memory = 0;
  };

  /// The kernel's counters for one thread, which include all that it starts.
  struct thread_counters {
    descriptor cpu;
    descriptor switches;
  };

  [[nodiscard]] bool counts(pid_t process) const { return counts_root_ || process != root_; }
  void find_members();
  void open_counters();
  void look();
  void read_cpu();
  void read_memory();
  void read_switches();
  [[nodiscard]] std::optional<std::uint64_t> counted(descriptor thread_counters::* which) const;

  pid_t root_;
  bool counts_root_;
  std::map<pid_t, member> members_;
  std::set<pid_t> strangers_;
  std::vector<thread_counters> counters_;
  time_point next_glance_;

  /// Of members that ended without a member to collect them.
  duration departed_cpu_{};
  duration cpu_{};
  bool misses_children_ = false;
  /// By thread, where the kernel gives no counter.
  std::map<pid_t, std::uint64_t> thread_switches_;
  std::uint64_t switches_ = 0;
  std::uint64_t peak_memory_ = 0;

  duration taken_cpu_{};
  std::uint64_t taken_counted_cpu_ = 0;
  std::uint64_t taken_switches_ = 0;
};

}  // namespace cowrk
