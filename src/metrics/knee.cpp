#include "metrics/knee.hpp"

#include <algorithm>

namespace cowrk::metrics {

std::optional<std::size_t> knee_of(std::span<const load_point> curve) {
  const auto power = [](const load_point& each) {
    return each.throughput / std::max(each.median_latency, 1e-9);
  };
  const auto best = std::ranges::max_element(curve, {}, power);
  if (best == curve.end()) return std::nullopt;
  // Otherwise the best may be no more than noise on a line that is flat, or that was steep from the start.
  const bool has_risen = std::any_of(
      curve.begin(), best, [&](const load_point& each) { return 1.2 * each.throughput < best->throughput; });
  const bool has_bent =
      curve.back().median_latency > 1.5 * best->median_latency && 1.2 * power(curve.back()) < power(*best);
  return has_risen && has_bent ? std::optional(static_cast<std::size_t>(best - curve.begin())) : std::nullopt;
}

}  // namespace cowrk::metrics
