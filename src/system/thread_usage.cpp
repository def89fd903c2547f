#include "system/thread_usage.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "core/errors.hpp"
#include "system/cpu.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

std::int64_t number_or_zero(std::string_view text) {
  return parse_number<std::int64_t>(trim(text)).value_or(0);
}

/// The number on the line that starts with `label`, or zero.
std::int64_t labelled_number(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (line.starts_with(label)) return number_or_zero(line.substr(label.size()));
  }
  return 0;
}

duration time_waiting_for_cpu(const std::string& thread_folder) {
  const std::string scheduler = read_if_present(thread_folder + "/schedstat");
  const auto fields = split(scheduler, ' ');
  return duration(fields.size() > 1 ? number_or_zero(fields[1]) : 0);
}

}  // namespace

std::vector<cpu_times> parse_cpu_times(std::string_view stat) {
  enum column : std::uint8_t { name, user, nice, system, idle, iowait, irq, softirq, steal };
  constexpr std::size_t most_cpus = 65536;
  const duration tick = duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  std::vector<cpu_times> cpus;
  while (stat.starts_with("cpu")) {
    const auto fields = split(take_until(stat, '\n'), ' ');
    const std::size_t number = parse_number<std::size_t>(fields[name].substr(3)).value_or(most_cpus);
    if (number >= most_cpus || fields.size() <= steal) continue;
    const auto time_in = [&](column wanted) { return tick * number_or_zero(fields[wanted]); };
    cpus.resize(std::max(cpus.size(), number + 1));
    cpu_times& cpu = cpus[number];
    cpu = {time_in(user) + time_in(nice) + time_in(system), time_in(steal)};
    // A kernel that does not time interrupts shows no hard ones, and charges the soft ones to the threads.
    (time_in(irq) > duration::zero() ? cpu.stolen : cpu.working) += time_in(irq) + time_in(softirq);
  }
  return cpus;
}

duration throttled_time(std::string_view membership, const std::string& root) {
  duration total{};
  while (!membership.empty()) {
    std::string_view path = take_until(membership, '\n');
    take_until(path, ':');
    const std::string_view controllers = take_until(path, ':');
    const auto names = split(controllers, ',');
    if (!controllers.empty() && std::find(names.begin(), names.end(), "cpu") == names.end()) continue;
    if (path == "/") path = {};
    // A container may see its own cgroup as the root, so the levels that are missing are passed over.
    for (;; path = path.substr(0, path.rfind('/'))) {
      const std::string stat = read_if_present(fmt::format("{}/{}{}/cpu.stat", root, controllers, path));
      total += std::chrono::microseconds(labelled_number(stat, "throttled_usec ")) +
               duration(labelled_number(stat, "throttled_time "));
      if (!path.starts_with('/')) break;
    }
  }
  return total;
}

duration sqpoll_busy_time(int ring) {
  const std::string info = read_if_present(fmt::format("/proc/self/fdinfo/{}", ring));
  return std::chrono::microseconds(labelled_number(info, "SqWorkTime:")) +
         time_waiting_for_cpu(fmt::format("/proc/self/task/{}", labelled_number(info, "SqThread:")));
}

duration thread_cpu_time() {
  timespec running{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &running);
  return std::chrono::seconds(running.tv_sec) + duration(running.tv_nsec);
}

thread_usage thread_usage::now() {
  return {.running = thread_cpu_time(),
          .waiting_for_cpu = time_waiting_for_cpu("/proc/thread-self"),
          .throttled = throttled_time(read_if_present("/proc/self/cgroup"), "/sys/fs/cgroup"),
          .cpus = parse_cpu_times(read_if_present("/proc/stat")),
          .current_cpu = static_cast<std::size_t>(sched_getcpu())};
}

duration thread_usage::stolen_since(const thread_usage& before) const {
  if (current_cpu >= std::min(cpus.size(), before.cpus.size())) return {};
  const duration stolen = cpus[current_cpu].stolen - before.cpus[current_cpu].stolen;
  const duration working = cpus[current_cpu].working - before.cpus[current_cpu].working;
  const duration own = running - before.running;
  if (stolen <= duration::zero() || own <= duration::zero()) return {};
  return from_seconds(to_seconds(stolen) * to_seconds(own) / to_seconds(std::max(working, own)));
}

}  // namespace cowrk
