// cowrk-sim [tcp] FIRST [COUNT] runs that many seeds: of whole runs, or of the xdp executor's TCP. With one
// seed, it also prints what happened.

#include <unistd.h>

#include <atomic>
#include <csignal>

#include <fmt/format.h>

#include "sim/oracle.hpp"
#include "sim/tcp/trial.hpp"
#include "text/strings.hpp"

namespace cowrk::sim {
namespace {

constexpr std::uint64_t most_failures_shown = 10;

std::atomic<std::uint64_t> current_seed;
coverage reached;
std::string_view replay_command = "cowrk-sim ";

/// A broken assertion or a crash names its seed too.
void on_crash(int number) {
  const fmt::format_int seed(current_seed.load());
  for (const std::string_view piece :
       {std::string_view("it crashed; replay it with: "), replay_command, {seed.data(), seed.size()}, {"\n"}})
    std::ignore = ::write(STDERR_FILENO, piece.data(), piece.size());
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

bool passes(std::uint64_t seed, bool verbose) {
  current_seed = seed;
  const trial what = draw_trial(seed);
  std::string faults;
  try {
    const trial_outcome outcome = run_trial(what);
    faults = judge(what, outcome, &reached);
    for (std::size_t i = 0; verbose && i < outcome.journals.size(); ++i)
      fmt::print("Thread {}\n{}", i, describe(*outcome.journals[i]));
  } catch (const std::exception& problem) {
    faults = fmt::format("{}\n", problem.what());
  }
  if (verbose || !faults.empty()) fmt::print("Seed {}: {}\n", seed, describe(what));
  if (!faults.empty()) fmt::print("{}Replay it with: cowrk-sim {}\n\n", faults, seed);
  std::ignore = std::fflush(stdout);
  return faults.empty();
}

bool tcp_passes(std::uint64_t seed, bool verbose) {
  current_seed = seed;
  const std::string faults = tcp::run_trial(seed, verbose);
  if (!faults.empty()) fmt::print("{}Replay it with: {}{}\n\n", faults, replay_command, seed);
  return faults.empty();
}

int simulate(std::vector<std::string_view> words) {
  const bool is_tcp = !words.empty() && words.front() == "tcp";
  if (is_tcp) {
    words.erase(words.begin());
    replay_command = "cowrk-sim tcp ";
  }
  const auto first = parse_number<std::uint64_t>(words.empty() ? "" : words[0]);
  const auto count = parse_number<std::uint64_t>(words.size() > 1 ? words[1] : "1");
  if (!first || !count || words.size() > 2) {
    fmt::print(stderr, "usage: cowrk-sim [tcp] FIRST-SEED [COUNT]\n");
    return 2;
  }
  std::ignore = std::signal(SIGABRT, on_crash);
  std::ignore = std::signal(SIGSEGV, on_crash);
  const stopwatch watch;
  std::uint64_t done = 0;
  std::uint64_t failures = 0;
  for (; done < *count && failures < most_failures_shown; ++done)
    failures += (is_tcp ? tcp_passes : passes)(*first + done, *count == 1) ? 0 : 1;
  if (!is_tcp && *count > 1) fmt::print("{}", reached.describe());
  fmt::print("{} of {} seeds passed in {:.1f} s\n", done - failures, done, to_seconds(watch.elapsed()));
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace cowrk::sim

// NOLINTNEXTLINE(bugprone-exception-escape): only a failure to print throws.
int main(int argc, char** argv) { return cowrk::sim::simulate({argv + 1, argv + argc}); }
