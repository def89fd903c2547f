#pragma once

#include <benchmark/benchmark.h>

#include <functional>

#include "io/executor.hpp"
#include "support/allocations.hpp"
#include "system/descriptor.hpp"

namespace cowrk::bench {

/// Hands out a benchmark's iterations to any number of coroutines, and reports what each one cost.
class meter {
 public:
  /// Without `system_calls`, it reports none.
  explicit meter(benchmark::State& state, std::function<std::uint64_t()> system_calls = {})
      : state_(state), system_calls_(std::move(system_calls)) {}
  meter(benchmark::State& state, const io::executor& loop)
      : meter(state, [&loop] { return loop.system_calls(); }) {}

  /// Whether to do another operation.
  bool next() {
    if (phase_ == phase::ready) [[unlikely]] {
      phase_ = phase::running;
      if (system_calls_) calls_at_start_ = system_calls_();
      allocations_at_start_ = test::allocations();
    }
    if (phase_ == phase::running && !state_.KeepRunning()) [[unlikely]] {
      phase_ = phase::over;
      report("allocations", test::allocations() - allocations_at_start_);
      if (system_calls_) report("syscalls", system_calls_() - calls_at_start_);
    }
    return phase_ == phase::running;
  }

 private:
  enum class phase : std::uint8_t { ready, running, over };

  void report(const char* name, std::uint64_t total) {
    state_.counters[name] = {static_cast<double>(total), benchmark::Counter::kAvgIterations};
  }

  benchmark::State& state_;
  std::function<std::uint64_t()> system_calls_;
  phase phase_ = phase::ready;
  std::uint64_t calls_at_start_ = 0;
  std::uint64_t allocations_at_start_ = 0;
};

using executor_benchmark = void (*)(benchmark::State&, const io::executor_options&);

/// Has the benchmark run with each value of one parameter, if there is one.
inline void set_values(benchmark::internal::Benchmark& entry, const char* parameter,
                       std::initializer_list<std::int64_t> values) {
  entry.UseRealTime();
  if (parameter != nullptr) entry.ArgName(parameter);
  for (const std::int64_t value : values) entry.Arg(value);
}

// NOLINTBEGIN(bugprone-exception-escape): these run before main, where nothing could catch anything.

/// Registers NAME/EXECUTOR for each executor.
inline bool on_executors(const char* name, executor_benchmark body,
                         std::initializer_list<const char*> executors, const char* parameter = nullptr,
                         std::initializer_list<std::int64_t> values = {}) noexcept {
  raise_descriptor_limit();
  for (const char* executor : executors) {
    set_values(*benchmark::RegisterBenchmark((std::string(name) + '/' + executor).c_str(), body,
                                             io::executor_options{io::parse_executor_kind(executor)}),
               parameter, values);
  }
  return true;
}

/// The same for another library's loop.
inline bool on_peer(const char* name, void (*body)(benchmark::State&), const char* parameter = nullptr,
                    std::initializer_list<std::int64_t> values = {}) noexcept {
  set_values(*benchmark::RegisterBenchmark(name, body), parameter, values);
  return true;
}

// NOLINTEND(bugprone-exception-escape)

inline constexpr std::initializer_list<const char*> every_executor{"uring", "uring-nb", "epoll", "poll",
                                                                   "select"};

}  // namespace cowrk::bench
