#pragma once

#include "engine/plan.hpp"

namespace cowrk::engine {

/// For --users: when, from `time` on, that user is first among the active ones. Both count from the end of
/// the warm-up, which has the first stage's users. Nothing if it never is again.
inline std::optional<duration> next_active(const std::vector<stage>& stages, std::uint64_t user,
                                           duration time) {
  const auto own = static_cast<double>(user);
  if (time < duration::zero() && own < stages.front().rate) return time;
  duration start{};
  double from = 0;
  for (const stage& each : stages) {
    const duration end = start + each.length;
    if (time < end && each.length > duration::zero() && std::max(from, each.rate) > own) {
      // The ramp passes this user's number at one moment at most.
      const bool crosses = std::min(from, each.rate) <= own;
      const duration crossing =
          crosses ? start + from_seconds(to_seconds(each.length) * (own - from) / (each.rate - from)) : start;
      if (each.rate > own) return std::max(time, crossing);
      if (time < crossing) return std::max(time, start);
    }
    start = end;
    from = each.rate;
  }
  return from > own ? std::optional(std::max(time, start)) : std::nullopt;
}

}  // namespace cowrk::engine
