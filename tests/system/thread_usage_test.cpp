#include "system/thread_usage.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/catch.hpp"

namespace cowrk::thread_usage_test {

using namespace std::chrono_literals;

TEST_CASE("blame: a thread bears its part of its CPU's steal and interrupt time") {
  const thread_usage before{.cpus = parse_cpu_times("cpu  0 0 0 0 0 0 0 0\ncpu2 0 0 0 0 0 0 0 0\n")};
  const auto stolen = [&](std::string_view stat) {
    return thread_usage{.running = 1s, .cpus = parse_cpu_times(stat), .current_cpu = 2}.stolen_since(before);
  };
  CHECK(stolen("cpu2 60 0 40 9 0 10 20 30 0 0\nintr 5\n") == 600ms);
  CHECK(stolen("cpu2 160 0 40 9 0 10 20 30 0 0\n") == 300ms);
  // Here the soft interrupts are already in the thread's own time.
  CHECK(stolen("cpu2 60 0 20 9 0 0 20 30 0 0\n") == 300ms);
  CHECK(stolen("cpu0 60 0 40 9 0 10 20 30 0 0\n") == 0ms);
  CHECK(stolen("cpu\ncpu2 x") == 0ms);
}

TEST_CASE("blame: throttling is read from both versions of cgroups, and from the levels above") {
  const auto root = std::filesystem::temp_directory_path() / ("cowrk-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const char* folder, const char* text) {
    std::filesystem::create_directories(root / folder);
    std::ofstream(root / folder / "cpu.stat") << text;
  };
  write("pod", "nr_throttled 9\nthrottled_usec 3000\n");
  write("pod/box", "throttled_usec 1000\n");
  write("cpu,cpuacct", "nr_throttled 9\nthrottled_time 7000000\n");
  CHECK(throttled_time("0::/pod/box\n", root) == 4ms);
  CHECK(throttled_time("3:cpuset:/pod\n2:cpu,cpuacct:/not/mounted\n0::/\n", root) == 7ms);
  CHECK(throttled_time("", root) == 0ms);
  std::filesystem::remove_all(root);
}

}  // namespace cowrk::thread_usage_test
