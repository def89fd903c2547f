#include "system/cpu.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

bool run_on(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  return sched_setaffinity(0, sizeof only, &only) == 0;
}

}  // namespace

void require_cpus(const std::vector<int>& cpus) {
  cpu_set_t before;
  if (cpus.empty() || sched_getaffinity(0, sizeof before, &before) != 0) return;
  for (const int cpu : cpus) {
    const bool allowed = run_on(cpu);
    sched_setaffinity(0, sizeof before, &before);
    if (!allowed) fail("CPU {} is not available to this process; lscpu lists the ones that exist", cpu);
  }
}

void pin_thread(const std::vector<int>& cpus, std::size_t index) {
  if (cpus.empty()) return;
  const int cpu = cpus[index % cpus.size()];
  if (!run_on(cpu)) fail("--pin: cannot run on CPU {}", cpu);
}

std::string read_if_present(const std::string& path) {
  // Many are missing, and a first exception takes long enough to delay a request.
  if (access(path.c_str(), R_OK) != 0) return {};
  try {
    return read_file(path);
  } catch (const setup_error&) {
    return {};
  }
}

std::string cpu_model() {
  static const std::string info = read_if_present("/proc/cpuinfo");
  for (std::string_view line : split(info, '\n')) {
    if (trim(take_until(line, ':')) == "model name") return std::string(trim(line));
  }
  utsname system{};
  uname(&system);
  return system.machine;
}

std::string kernel_release() {
  utsname system{};
  uname(&system);
  return system.release;
}

}  // namespace cowrk
