#include "system/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <new>
#include <optional>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

/// Less than this is not worth the system calls.
constexpr double least_checked = 8 << 20;

std::string kernel_file(const std::string& path) {
  try {
    return read_file(path);
  } catch (const setup_error&) {
    return {};
  }
}

/// The bytes that a line such as "MemAvailable:  1024 kB" states.
std::optional<double> stated_bytes(std::string_view text, std::string_view name) {
  for (std::string_view line : split(text, '\n')) {
    if (take_until(line, ':') != name) continue;
    line = trim(line);
    return 1024 * parse_number<double>(take_until(line, ' ')).value_or(0);
  }
  return std::nullopt;
}

/// The lowest limit of the process's cgroup and those above it, in either version of cgroups.
double cgroup_memory_limit() {
  double lowest = INFINITY;
  const std::string memberships = kernel_file("/proc/self/cgroup");
  for (std::string_view path : split(memberships, '\n')) {
    take_until(path, ':');
    const std::string_view controllers = take_until(path, ':');
    if (!controllers.empty() && controllers != "memory") continue;
    const std::string_view file = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
    while (path.starts_with('/')) {
      for (const std::string_view group : {path, path.substr(0, path.rfind('/'))}) {
        const std::string limit =
            kernel_file(fmt::format("/sys/fs/cgroup/{}{}/{}", controllers, group, file));
        lowest = std::min(lowest, parse_number<double>(limit.substr(0, limit.find('\n'))).value_or(INFINITY));
      }
      path = path.substr(0, path.rfind('/'));
    }
  }
  return lowest;
}

double soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur);
}

struct out_of_memory final : std::bad_alloc {
  [[nodiscard]] const char* what() const noexcept override {
    return "out of memory; use fewer --connections, --streams or --threads, a shorter --pipeline, or smaller "
           "inputs";
  }
};

/// Address space that is given back when memory runs out, so that the failure can still be reported.
constexpr std::size_t reserve_size = 4 << 20;
std::atomic<void*> reserved_space = nullptr;

}  // namespace

void require_memory(double bytes, std::string_view what) {
  if (bytes < least_checked) return;
  const std::string machine = kernel_file("/proc/meminfo");
  const std::string own = kernel_file("/proc/self/status");
  const auto used = [&](std::string_view name) { return stated_bytes(own, name).value_or(0); };
  const double swap = stated_bytes(machine, "SwapFree").value_or(0);
  const auto [room, bound] = std::min<std::pair<double, std::string_view>>(
      {{stated_bytes(machine, "MemAvailable").value_or(INFINITY) + swap, "on this machine"},
       {cgroup_memory_limit() + swap - used("RssAnon"), "under the cgroup's limit"},
       {soft_limit(RLIMIT_AS) - used("VmSize"), "under ulimit -v"},
       {soft_limit(RLIMIT_DATA) - used("VmData"), "under ulimit -d"}});
  if (bytes <= room) return;
  fail("{} would take about {}B of memory, but {}B is left {}", what, format_binary(bytes),
       format_binary(std::max(room, 0.0)), bound);
}

void explain_failed_allocations() {
  void* space = mmap(nullptr, reserve_size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
  if (space != MAP_FAILED) reserved_space = space;
  std::set_new_handler([] {
    if (void* spare = reserved_space.exchange(nullptr)) munmap(spare, reserve_size);
    throw out_of_memory();
  });
}

}  // namespace cowrk
