#pragma once

#include <string>
#include <vector>

namespace cowrk {

/// Throws unless this process may run on every one of `cpus`.
void require_cpus(const std::vector<int>& cpus);

/// Pins the calling thread to `cpus[index % cpus.size()]`. An empty list pins nothing.
void pin_thread(const std::vector<int>& cpus, std::size_t index);

/// One of the kernel's files under /proc or /sys; empty if it cannot be read.
std::string read_if_present(const std::string& path);

std::string cpu_model();
std::string kernel_release();

}  // namespace cowrk
