#pragma once

#include <optional>

#include "io/executor.hpp"
#include "metrics/run_result.hpp"

namespace cowrk::engine {

/// Measures whether one thread had time to spare, and what took time from it.
class health_meter {
 public:
  [[nodiscard]] bool has_started() const noexcept { return usage_at_start_.has_value(); }
  void start(io::executor& loop, bool is_under_load, metrics::silence_log& log);
  /// Fills in what it has measured over the `elapsed` time since the start. The thread is the last of
  /// `into.workers`.
  void read(const io::executor& loop, duration elapsed, metrics::run_result& into) const;

 private:
  std::optional<thread_usage> usage_at_start_;
  duration polling_at_start_{};
  io::packet_counts packets_at_start_;
};

}  // namespace cowrk::engine
