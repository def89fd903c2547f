#pragma once

#include <sched.h>

#include <string>
#include <vector>

namespace cowrk {

/// Throws unless this process may run on every one of `cpus`.
void require_cpus(const std::vector<int>& cpus);

/// Pins the calling thread to `cpus[index % cpus.size()]`. An empty list pins nothing.
void pin_thread(const std::vector<int>& cpus, std::size_t index);

cpu_set_t cpu_set_of(const std::vector<int>& cpus);

/// The CPUs that a process may run on, with those of one core side by side. Zero is the calling thread.
std::vector<int> cpus_by_core(pid_t process);

/// One of the kernel's files under /proc or /sys; empty if it cannot be read.
std::string read_if_present(const std::string& path);

std::string cpu_model();
std::string kernel_release();

}  // namespace cowrk
