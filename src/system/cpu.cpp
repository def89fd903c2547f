#include "system/cpu.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <map>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

bool run_on(int cpu) {
  const cpu_set_t only = cpu_set_of({cpu});
  return sched_setaffinity(0, sizeof only, &only) == 0;
}

}  // namespace

cpu_set_t cpu_set_of(const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  return set;
}

std::vector<int> cpus_by_core(pid_t process) {
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return {};
  std::multimap<int, int> by_first_sibling;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string siblings =
        read_if_present(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    by_first_sibling.emplace(
        parse_number<int>(siblings.substr(0, siblings.find_first_of(",-\n"))).value_or(cpu), cpu);
  }
  std::vector<int> cpus;
  cpus.reserve(by_first_sibling.size());
  for (const auto& [core, cpu] : by_first_sibling) cpus.push_back(cpu);
  return cpus;
}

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
