#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cowrk {

/// How many more bytes the process can take before the kernel kills something. Each is infinite if unknown.
struct memory_room {
  double on_machine;
  double in_cgroups;
};

/// Reads /proc and the cgroups' files. Tests give a `root` that stands for "/".
memory_room read_memory_room(const std::string& root = {});

/// The bytes that a line of a file in /proc states, such as "MemAvailable:  1024 kB".
std::optional<double> stated_bytes(const std::string& path, std::string_view name);

}  // namespace cowrk
