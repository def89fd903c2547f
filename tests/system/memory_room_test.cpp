#include "system/memory_room.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/catch.hpp"

namespace cowrk::memory_room_test {

constexpr double kib = 1024;

/// A machine with 1,000 KiB available. Every size here is in KiB.
class machine {
 public:
  machine(std::string_view cgroups, std::string_view mounts, int free_swap = 0) {
    write("/proc/self/cgroup", cgroups);
    write("/proc/self/mountinfo", fmt::format("20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n{}", mounts));
    write("/proc/meminfo",
          fmt::format("MemFree: 5 kB\nMemAvailable:    1000 kB\nSwapTotal: 9999 kB\nSwapFree:  {} kB\n",
                      free_swap));
  }
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  ~machine() { std::filesystem::remove_all(root_); }

  using sizes = std::initializer_list<std::pair<std::string_view, int>>;

  void write(const std::string& path, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }
  void set(std::string_view folder, sizes files, sizes statistics = {}) const {
    for (const auto& [name, size] : files)
      write(fmt::format("{}/memory.{}", folder, name), fmt::format("{}\n", size * 1024));
    std::string text;
    for (const auto& [name, size] : statistics) text += fmt::format("{} {}\n", name, size * 1024);
    if (!text.empty()) write(fmt::format("{}/memory.stat", folder), text);
  }

  [[nodiscard]] double on_machine() const { return read_memory_room(root_).on_machine / kib; }
  [[nodiscard]] double in_cgroups() const { return read_memory_room(root_).in_cgroups / kib; }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / fmt::format("cowrk-memory-{}", getpid());
};

constexpr std::string_view version_2 =
    "30 20 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
constexpr std::string_view version_1 = "31 20 0:27 / /cg rw - cgroup cgroup rw,memory\n";

TEST_CASE("memory: without a limit, the room is the machine's memory and free swap") {
  const machine host("0::/a\n", version_2, 300);
  host.write("/cg/a/memory.max", "max\n");
  host.write("/cg/a/memory.swap.max", "max\n");
  host.set("/cg/a", {{"current", 700}, {"high", 10}});
  CHECK(host.on_machine() == 1300);
  CHECK(host.in_cgroups() == 1300);
  CHECK(read_memory_room("/nowhere").in_cgroups > 1e18);
}

TEST_CASE("memory: a cgroup's other processes take room, but its cache does not") {
  const machine host("0::/a\n", version_2);
  host.set("/cg/a", {{"max", 500}, {"current", 480}},
           {{"anon", 100},
            {"file", 350},
            {"shmem", 50},
            {"inactive_file", 200},
            {"active_file", 100},
            {"slab_reclaimable", 20},
            {"slab_unreclaimable", 10}});
  CHECK(host.in_cgroups() == 340);
}

TEST_CASE("memory: the level with the least room decides, which need not have the lowest limit") {
  const machine host("0::/a/b/c\n", version_2);
  host.set("/cg/a/b", {{"max", 200}, {"current", 10}});
  host.set("/cg/a", {{"max", 600}, {"current", 550}});
  CHECK(host.in_cgroups() == 50);
  host.set("/cg/a", {{"current", 610}});
  CHECK(host.in_cgroups() == 0);
}

TEST_CASE("memory: swap counts only as far as memory.swap.max and the machine allow") {
  const machine host("0::/a/b\n", version_2, 300);
  host.set("/cg/a/b", {{"max", 200}});
  CHECK(host.in_cgroups() == 500);
  host.set("/cg/a", {{"swap.max", 100}, {"swap.current", 30}});
  CHECK(host.in_cgroups() == 270);
  host.set("/cg/a/b", {{"swap.max", 0}, {"swap.current", 5}});
  CHECK(host.in_cgroups() == 200);
  host.write("/cg/a/b/memory.max", "max\n");
  CHECK(host.in_cgroups() == 1000);
}

TEST_CASE("memory: in version 1, memsw limits memory and swap together, and swappiness 0 forbids swap") {
  const machine host("5:cpu:/x\n4:memory:/a\n0::/x\n", version_1, 300);
  host.set(
      "/cg/a", {{"limit_in_bytes", 400}, {"usage_in_bytes", 150}, {"kmem.usage_in_bytes", 10}},
      {{"inactive_file", 1}, {"total_cache", 90}, {"total_inactive_file", 30}, {"total_active_file", 10}});
  CHECK(host.in_cgroups() == 600);
  host.set("/cg/a", {{"memsw.limit_in_bytes", 500}, {"memsw.usage_in_bytes", 170}});
  CHECK(host.in_cgroups() == 380);
  host.write("/cg/a/memory.swappiness", "0\n");
  CHECK(host.in_cgroups() == 300);
}

TEST_CASE("memory: in version 1, a level above counts unless it has turned the hierarchy off") {
  const machine host("4:cpu,memory:/a/b\n", "31 20 0:27 / /cg rw - cgroup none rw,cpu,memory\n");
  host.write("/cg/a/b/memory.limit_in_bytes", "9223372036854771712\n");
  host.set("/cg/a", {{"limit_in_bytes", 400}, {"usage_in_bytes", 150}});
  CHECK(host.in_cgroups() == 250);
  host.write("/cg/a/memory.use_hierarchy", "0\n");
  CHECK(host.in_cgroups() == 1000);
}

TEST_CASE("memory: a container sees its own cgroup at the top of the mount") {
  SECTION("in a cgroup namespace") {
    const machine host("0::/\n", version_2);
    host.set("/cg", {{"max", 200}, {"current", 20}});
    CHECK(host.in_cgroups() == 180);
  }
  SECTION("through a mount of a part, with a limit above it") {
    const machine host("4:memory:/pod/box\n",
                       "31 20 0:27 /pod/box /my\\040cg ro - cgroup cgroup rw,memory\n");
    host.set("/my cg", {{"limit_in_bytes", 400}, {"usage_in_bytes", 20}},
             {{"hierarchical_memory_limit", 300}});
    host.set("/my cg/pod", {{"limit_in_bytes", 1}});
    CHECK(host.in_cgroups() == 280);
  }
}

TEST_CASE("memory: the limit of a cgroup that the process is not in does not count") {
  const auto [own, top] = GENERATE(table<std::string, std::string>({{"/../other", "/"}, {"/boxes", "/box"}}));
  const machine host("0::" + own, fmt::format("30 20 0:26 {} /cg rw - cgroup2 none rw\n", top));
  host.set("/cg", {{"max", 200}});
  CHECK(host.in_cgroups() == 1000);
}

}  // namespace cowrk::memory_room_test
