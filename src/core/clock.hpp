#pragma once

#include <chrono>
#include <cstdint>

namespace cowrk {

using clock = std::chrono::steady_clock;
using time_point = clock::time_point;
using duration = std::chrono::nanoseconds;

inline constexpr time_point never = time_point::max();

constexpr double to_seconds(duration span) { return std::chrono::duration<double>(span).count(); }

/// Rounds to the nanosecond, and saturates at a century so that sums with the clock cannot overflow.
constexpr duration from_seconds(double seconds) {
  constexpr double century = 3.15e9;
  return std::chrono::round<duration>(std::chrono::duration<double>(seconds < century ? seconds : century));
}

/// Rounds to the nearest microsecond; a negative span gives zero.
constexpr std::uint64_t to_microseconds(duration span) {
  return span.count() > 0 ? (static_cast<std::uint64_t>(span.count()) + 500) / 1000 : 0;
}

/// The same in less room. It saturates at 71 minutes.
constexpr std::uint32_t to_short_microseconds(duration span) {
  return to_microseconds(span) < UINT32_MAX ? static_cast<std::uint32_t>(to_microseconds(span)) : UINT32_MAX;
}

/// Real time since it was made, for threads that have no executor to ask.
class stopwatch {
 public:
  [[nodiscard]] duration elapsed() const { return clock::now() - started_; }

 private:
  time_point started_ = clock::now();
};

}  // namespace cowrk
