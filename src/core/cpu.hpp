#pragma once

#include <string>
#include <vector>

#include "core/clock.hpp"

namespace cowrk {

/// Throws unless this process may run on every one of `cpus`.
void require_cpus(const std::vector<int>& cpus);

/// Pins the calling thread to `cpus[index % cpus.size()]`. An empty list pins nothing.
void pin_thread(const std::vector<int>& cpus, std::size_t index);

/// How the calling thread has spent its time so far.
struct thread_usage {
  duration running{};
  duration waiting_for_cpu{};

  static thread_usage now();
};

std::string cpu_model();
std::string kernel_release();

}  // namespace cowrk
