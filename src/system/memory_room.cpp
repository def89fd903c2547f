// The rules are those of the kernel's admin guide, in cgroup-v2.rst and cgroup-v1/memory.rst.

#include "system/memory_room.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.hpp"
#include "system/cpu.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

constexpr double unlimited = INFINITY;

/// The number on the line that starts with `name` and `separator`.
std::optional<double> keyed_number(std::string_view text, std::string_view name, char separator) {
  for (std::string_view line : split(text, '\n')) {
    if (take_until(line, separator) != name) continue;
    line = trim(line);
    return parse_number<double>(take_until(line, ' '));
  }
  return std::nullopt;
}

bool lists_memory(std::string_view names) {
  const std::vector<std::string_view> all = split(names, ',');
  return std::find(all.begin(), all.end(), "memory") != all.end();
}

/// A path in mountinfo has its blanks and backslashes in octal, as in "\040".
std::string unescaped_path(std::string_view field) {
  std::string path(take_until(field, '\\'));
  while (field.size() >= 3) {
    unsigned code = 0;
    std::from_chars(field.begin(), field.begin() + 3, code, 8);
    field.remove_prefix(3);
    (path += static_cast<char>(code)) += take_until(field, '\\');
  }
  return path;
}

struct membership {
  bool is_version_1 = false;
  std::string path;
};

/// The memory controller is in a hierarchy of version 1 if one lists it, and otherwise in that of version 2.
membership memory_membership(std::string_view lines) {
  membership found;
  for (std::string_view line : split(lines, '\n')) {
    const std::string_view hierarchy = take_until(line, ':');
    if (lists_memory(take_until(line, ':'))) return {true, std::string(line)};
    if (hierarchy == "0") found.path = line;
  }
  return found;
}

/// The folders of that cgroup and of those above it, as far as a mount shows them. A mount may show only a
/// part of the hierarchy, and both paths are relative to the process's cgroup namespace.
std::vector<std::string> cgroup_folders(const membership& own, std::string_view mounts) {
  std::vector<std::string> most;
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    if (own.is_version_1 ? dash[1] != "cgroup" || !lists_memory(dash[3]) : dash[1] != "cgroup2") continue;
    const std::string top = fields[3] == "/" ? "" : unescaped_path(fields[3]);
    if (!(own.path + '/').starts_with(top + '/')) continue;
    const std::vector<std::string_view> names = split(std::string_view(own.path).substr(top.size()), '/');
    if (std::find(names.begin(), names.end(), "..") != names.end()) continue;
    std::vector<std::string> folders{unescaped_path(fields[4])};
    for (const std::string_view name : names) {
      if (!name.empty()) folders.insert(folders.begin(), fmt::format("{}/{}", folders.front(), name));
    }
    if (folders.size() > most.size()) most = std::move(folders);
  }
  return most;
}

class cgroup_files {
 public:
  explicit cgroup_files(std::string folder)
      : folder_(std::move(folder)), statistics_(read_if_present(folder_ + "/memory.stat")) {}

  /// `otherwise` stands for "max" too.
  [[nodiscard]] double value(std::string_view name, double otherwise = 0) const {
    const std::string text = read_if_present(fmt::format("{}/memory.{}", folder_, name));
    return parse_number<double>(trim(text)).value_or(otherwise);
  }
  [[nodiscard]] double statistic(std::string_view name, double otherwise = 0) const {
    return keyed_number(statistics_, name, ' ').value_or(otherwise);
  }

 private:
  std::string folder_;
  std::string statistics_;
};

/// What the cgroups leave. A limit counts all that is below it, and each one must hold.
struct cgroup_room {
  double memory = unlimited;
  double swap = unlimited;
  double both = unlimited;
  bool swaps_at_limit = true;
};

void tighten(double& room, double limit, double used, double reclaimable = 0) {
  room = std::min(room, std::max(limit - std::max(used - reclaimable, 0.0), 0.0));
}

/// memory.high is left out, since passing it only slows a process down.
void add_version_2(cgroup_room& room, const cgroup_files& group) {
  // "file" would include tmpfs, which cannot be dropped.
  const double reclaimable =
      group.statistic("active_file") + group.statistic("inactive_file") + group.statistic("slab_reclaimable");
  tighten(room.memory, group.value("max", unlimited), group.value("current"), reclaimable);
  tighten(room.swap, group.value("swap.max", unlimited), group.value("swap.current"));
}

void add_version_1(cgroup_room& room, const cgroup_files& group) {
  // This version does not say how much of the kernel's memory is cache, so all of it may be.
  const double reclaimable = group.statistic("total_active_file") + group.statistic("total_inactive_file") +
                             group.value("kmem.usage_in_bytes");
  // These statistics also tell of limits that are above what is mounted.
  tighten(room.memory, group.statistic("hierarchical_memory_limit", group.value("limit_in_bytes", unlimited)),
          group.value("usage_in_bytes"), reclaimable);
  tighten(room.both,
          group.statistic("hierarchical_memsw_limit", group.value("memsw.limit_in_bytes", unlimited)),
          group.value("memsw.usage_in_bytes"), reclaimable);
}

cgroup_room read_cgroup_room(const std::string& root) {
  const membership own = memory_membership(read_if_present(root + "/proc/self/cgroup"));
  cgroup_room room;
  bool is_own = true;
  for (const std::string& folder : cgroup_folders(own, read_if_present(root + "/proc/self/mountinfo"))) {
    const cgroup_files group(root + folder);
    if (!own.is_version_1) {
      add_version_2(room, group);
      continue;
    }
    if (std::exchange(is_own, false)) {
      room.swaps_at_limit = group.value("swappiness", 1) > 0;
    } else if (group.value("use_hierarchy", 1) == 0) {
      break;
    }
    add_version_1(room, group);
  }
  return room;
}

}  // namespace

std::optional<double> stated_bytes(const std::string& path, std::string_view name) {
  const std::optional<double> kilobytes = keyed_number(read_if_present(path), name, ':');
  return kilobytes ? std::optional(*kilobytes * 1024) : std::nullopt;
}

memory_room read_memory_room(const std::string& root) {
  const std::string machine = root + "/proc/meminfo";
  const double available = stated_bytes(machine, "MemAvailable").value_or(unlimited);
  const double free_swap = stated_bytes(machine, "SwapFree").value_or(0);
  const cgroup_room group = read_cgroup_room(root);
  const double swap = std::min(free_swap, group.swap);
  return {available + free_swap,
          std::min({group.memory + (group.swaps_at_limit ? swap : 0), available + swap, group.both})};
}

}  // namespace cowrk
