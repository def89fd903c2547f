#pragma once

#include <utility>

#include "core/clock.hpp"
#include "metrics/run_result.hpp"

namespace cowrk::engine {

/// Notices when a run that only -n would end is waiting for a server that has stopped answering.
class stall_watch {
 public:
  explicit stall_watch(duration timeout)
      : limit_(std::max<duration>(std::chrono::seconds(10), 2 * timeout)) {}

  [[nodiscard]] duration limit() const noexcept { return limit_; }
  void start(time_point counting_from) noexcept { progress_at_ = counting_from; }

  /// Call it several times a second. `transfers` grows as bytes move, and `is_waiting` is whether some
  /// request is open or overdue.
  bool has_stalled(time_point now, const metrics::run_result& so_far, std::uint64_t transfers,
                   bool is_waiting) {
    const std::uint64_t progress = so_far.requests.responses + so_far.requests.failed + transfers;
    const std::uint64_t attempts = so_far.iterations + so_far.errors.connect;
    const bool progressed = std::exchange(progress_, progress) != progress;
    if (progressed) attempts_at_progress_ = attempts;
    // A scenario can also go round and round without ever sending.
    const bool futile = attempts - attempts_at_progress_ > 50 * so_far.connections;
    if (progressed || !(is_waiting || futile)) progress_at_ = std::max(progress_at_, now);
    return now - progress_at_ >= limit_;
  }

 private:
  duration limit_;
  time_point progress_at_;
  std::uint64_t progress_ = 0;
  std::uint64_t attempts_at_progress_ = 0;
};

}  // namespace cowrk::engine
