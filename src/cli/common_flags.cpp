#include "cli/common_flags.hpp"

#include "io/executor.hpp"
#include "system/cpu.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::cli {
namespace {

std::uint64_t within(std::uint64_t value, std::uint64_t lowest, std::uint64_t highest,
                     std::string_view text) {
  if (value < lowest) fail("{} is too small; use at least {}", quote(text), lowest);
  if (value > highest) fail("{} is too large; use at most {}", quote(text), highest);
  return value;
}

}  // namespace

std::uint64_t count_between::operator()(std::string_view text) const {
  return within(parse_count(text), lowest, highest, text);
}
std::uint64_t size_between::operator()(std::string_view text) const {
  return within(parse_size(text), lowest, highest, text);
}

duration parse_positive_duration(std::string_view text) {
  const duration span = parse_duration(text);
  if (span < std::chrono::microseconds(1))
    fail("{} is too short; use a time such as 500ms or 30s", quote(text));
  return span;
}

flag_group executor_flags() {
  return {
      "Executor",
      {{"executor", 0, "NAME",
        "auto (default), uring, uring-nb, epoll, poll, select; xdp for loads; blocking for servers",
        effect::machine, topic::executor, completions{"auto|uring|uring-nb|epoll|poll|select|xdp|blocking"}},
       {"uring", 'i', "", "The same as --executor uring", topic::executor},
       {"queue-depth", 0, "N", "Entries in the submission queue (1024)", effect::machine},
       {"recv-buffer", 0, "SIZE",
        "Bytes in one receive buffer (16k; 64k for few connections of many streams)", effect::machine},
       {"recv", 0, "oneshot|multishot", "How io_uring reads (multishot; oneshot with the default of 64k)",
        effect::machine},
       {"sqpoll", 0, "IDLE", "Let a kernel thread poll the ring until it is idle for this long (1s)",
        effect::machine, flag::optional_value},
       {"pin", 0, "CPUS", "Pin the threads to these CPUs in turn, such as 0,2-5", effect::machine,
        flag::list}}};
}

io::executor_options read_executor(const arguments& given, std::size_t threads) {
  io::executor_options options;
  if (given.has("uring")) options.kind = io::executor_kind::uring;
  given.read("executor", options.kind, io::parse_executor_kind);
  given.read("queue-depth", options.queue_depth,
             [](std::string_view text) { return static_cast<unsigned>(count_between{1, 32768}(text)); });
  given.read("recv-buffer", options.recv_buffer, size_between{1, std::uint64_t{16} << 20U});
  options.multishot = given.choice("recv", {"oneshot", "multishot"}, 1) == 1;
  given.read("sqpoll", options.sqpoll_idle,
             [](std::string_view idle) { return parse_positive_duration(idle == "true" ? "1s" : idle); });
  given.require_for("sqpoll", options.kind <= io::executor_kind::uring_unbatched, "an io_uring executor");

  static bool explained = false;
  const std::string fallback = io::settle_executor(options, threads);
  if (!fallback.empty() && !std::exchange(explained, true))
    print_diagnostic(fmt::format("note: {}\n", fallback));
  return options;
}

std::vector<int> read_pinning(const arguments& given) {
  std::vector<int> cpus;
  given.each("pin", [&](const std::string& text) { require_cpus(cpus = parse_cpu_list(text)); });
  return cpus;
}

}  // namespace cowrk::cli
