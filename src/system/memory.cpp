#include "system/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <new>

#include "core/errors.hpp"
#include "system/memory_room.hpp"
#include "text/number_format.hpp"

namespace cowrk {
namespace {

/// Less than this is not worth the system calls.
constexpr double least_checked = 8 << 20;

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
  const memory_room left = read_memory_room();
  const auto used = [](std::string_view name) { return stated_bytes("/proc/self/status", name).value_or(0); };
  // Of two that are equal, the machine's is named.
  const auto [room, bound] = std::min<std::pair<double, std::string_view>>(
      {{left.on_machine, "on this machine"},
       {left.in_cgroups, "under the cgroup's limit"},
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
