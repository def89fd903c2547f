#include "system/process_meter.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <ctime>
#include <filesystem>

#include "system/cpu.hpp"
#include "system/listening_sockets.hpp"
#include "system/thread_usage.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

/// Each takes two descriptors.
constexpr std::size_t most_threads_with_counters = 256;

std::vector<pid_t> numbers_in(const std::string& folder) {
  std::vector<pid_t> numbers;
  numbered_entries entries(folder.c_str());
  while (const std::optional<int> each = entries.next()) numbers.push_back(*each);
  return numbers;
}

std::vector<pid_t> threads_of(pid_t process) { return numbers_in(fmt::format("/proc/{}/task", process)); }

/// The number in that line of a status file; zero if there is none.
std::uint64_t status_number(std::string_view status, std::string_view name) {
  const std::size_t at = status.find(fmt::format("\n{}:", name));
  if (at == std::string_view::npos) return 0;
  status.remove_prefix(at + name.size() + 2);
  std::string_view value = trim(take_until(status, '\n'));
  return parse_number<std::uint64_t>(take_until(value, ' ')).value_or(0);
}

/// To the nanosecond, and with the threads that have ended.
std::optional<duration> own_cpu_of(pid_t process) {
  clockid_t own{};
  timespec used{};
  if (::clock_getcpuclockid(process, &own) != 0 || ::clock_gettime(own, &used) != 0) return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + duration(used.tv_nsec);
}

descriptor open_counter(pid_t thread, perf_sw_ids what) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = what;
  event.inherit = 1;
  // That takes fewer privileges, and the clock runs in the kernel all the same.
  event.exclude_kernel = what == PERF_COUNT_SW_TASK_CLOCK ? 1 : 0;
  return descriptor(
      static_cast<int>(::syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

/// The sockets that listen on the port, named as the links in /proc/PID/fd name them.
std::set<std::string> sockets_on(std::uint16_t port) {
  std::set<std::string> names;
  for (const std::string_view table : {"tcp", "tcp6", "udp", "udp6"}) {
    for (const listening_socket& each : listening_sockets(table, port))
      names.insert(fmt::format("socket:[{}]", each.inode));
  }
  return names;
}

}  // namespace

process_meter::process_meter(pid_t root, bool counts_root)
    : root_(root), counts_root_(counts_root), members_{{root, {}}}, strangers_{::getpid()} {
  find_members();
  open_counters();
  take();
}

void process_meter::find_members() {
  std::set<pid_t> strangers;
  std::multimap<pid_t, pid_t> new_by_parent;
  for (const pid_t each : numbers_in("/proc")) {
    if (members_.contains(each)) continue;
    strangers.insert(each);
    if (const std::optional<process_stat> stat = strangers_.contains(each) ? std::nullopt : stat_of(each))
      new_by_parent.emplace(stat->parent, each);
  }
  std::vector<pid_t> parents;
  parents.reserve(members_.size());
  for (const auto& [id, known] : members_) parents.push_back(id);
  for (std::size_t i = 0; i < parents.size(); ++i) {
    for (auto [child, end] = new_by_parent.equal_range(parents[i]); child != end; ++child) {
      members_[child->second].stat.parent = child->first;
      strangers.erase(child->second);
      parents.push_back(child->second);
    }
  }
  strangers_ = std::move(strangers);
}

void process_meter::open_counters() {
  std::vector<pid_t> threads;
  for (const auto& [id, known] : members_) {
    if (counts(id)) std::ranges::copy(threads_of(id), std::back_inserter(threads));
  }
  if (threads.size() > most_threads_with_counters) return;
  raise_descriptor_limit();
  for (const pid_t thread : threads) {
    thread_counters opened{open_counter(thread, PERF_COUNT_SW_TASK_CLOCK),
                           open_counter(thread, PERF_COUNT_SW_CONTEXT_SWITCHES)};
    if (opened.switches || errno != ESRCH) counters_.push_back(std::move(opened));
  }
}

std::optional<std::uint64_t> process_meter::counted(descriptor thread_counters::* which) const {
  std::uint64_t sum = 0;
  for (const thread_counters& each : counters_) {
    std::uint64_t count = 0;
    if (::read((each.*which).get(), &count, sizeof count) != sizeof count) return std::nullopt;
    sum += count;
  }
  return counters_.empty() ? std::nullopt : std::optional(sum);
}

void process_meter::read_cpu() {
  // A child that is collected between the two readings is missed this once. The other way round, it would
  // count twice. So all that has been collected is read first.
  std::vector<pid_t> gone;
  for (auto& [id, known] : members_) {
    if (const std::optional<process_stat> stat = stat_of(id)) known.stat = *stat;
  }
  duration sum{};
  for (auto& [id, known] : members_) {
    const std::optional<duration> own = own_cpu_of(id);
    if (own) {
      known.cpu = known.stat.children_cpu + (counts(id) ? *own : duration());
      sum += known.cpu;
      misses_children_ = misses_children_ || known.stat.discards_children;
    } else {
      gone.push_back(id);
      if (!members_.contains(known.stat.parent)) departed_cpu_ += known.cpu;
    }
  }
  for (const pid_t id : gone) members_.erase(id);
  cpu_ = std::max(cpu_, sum + departed_cpu_);
}

void process_meter::read_memory() {
  std::uint64_t kilobytes = 0;
  for (auto& [id, known] : members_) {
    if (!counts(id)) continue;
    const std::string status = read_if_present(fmt::format("/proc/{}/status", id));
    // A record that has risen since the last look is a peak in between.
    const std::uint64_t highest = status_number(status, "VmHWM");
    kilobytes +=
        highest > std::exchange(known.highest_memory, highest) ? highest : status_number(status, "VmRSS");
  }
  peak_memory_ = std::max(peak_memory_, kilobytes * 1024);
}

void process_meter::read_switches() {
  if (const std::optional<std::uint64_t> all = counted(&thread_counters::switches)) {
    switches_ = *all;
    return;
  }
  std::map<pid_t, std::uint64_t> before = std::exchange(thread_switches_, {});
  for (const auto& [id, known] : members_) {
    for (const pid_t thread : counts(id) ? threads_of(id) : std::vector<pid_t>()) {
      const std::string status = read_if_present(fmt::format("/proc/{}/task/{}/status", id, thread));
      const std::uint64_t count = status_number(status, "voluntary_ctxt_switches") +
                                  status_number(status, "nonvoluntary_ctxt_switches");
      switches_ += count - std::min(count, before[thread]);
      thread_switches_[thread] = count;
    }
  }
}

void process_meter::look() {
  const duration before = thread_cpu_time();
  find_members();
  read_cpu();
  read_switches();
  read_memory();
  next_glance_ = clock::now() + 100 * (thread_cpu_time() - before);
}

void process_meter::glance() {
  if (clock::now() >= next_glance_) look();
}

process_use process_meter::take() {
  look();
  process_use use{cpu_ - std::exchange(taken_cpu_, cpu_),
                  switches_ - std::exchange(taken_switches_, switches_), std::exchange(peak_memory_, 0)};
  // The counters see every child, but they also run while a hypervisor has taken the CPU away.
  const std::optional<std::uint64_t> all = counted(&thread_counters::cpu);
  if (std::exchange(misses_children_, false))
    use.cpu = all ? std::optional(duration(*all - taken_counted_cpu_)) : std::nullopt;
  taken_counted_cpu_ = all.value_or(0);
  return use;
}

std::vector<pid_t> process_meter::processes() const {
  std::vector<pid_t> running;
  for (const auto& [id, known] : members_) {
    if (counts(id) && !known.stat.has_ended) running.push_back(id);
  }
  return running;
}

bool process_meter::may_listen_on(std::uint16_t port) const {
  const std::set<std::string> listeners = sockets_on(port);
  for (const auto& [id, known] : members_) {
    const std::string folder = fmt::format("/proc/{}/fd", id);
    for (const int each : numbers_in(folder)) {
      std::error_code unreadable;
      if (listeners.contains(std::filesystem::read_symlink(fmt::format("{}/{}", folder, each), unreadable)) ||
          unreadable == std::errc::permission_denied)
        return true;
    }
  }
  return false;
}

}  // namespace cowrk
