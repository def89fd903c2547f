#pragma once

#include <optional>
#include <span>

namespace cowrk::metrics {

struct load_point {
  double throughput = 0;
  double median_latency = 0;
};

/// Where more load stops buying throughput, and only adds to the latency: the point with the most throughput
/// for its latency, which Kleinrock calls its power. Nothing unless the points reach past it on both sides.
/// They must be in order of their load.
std::optional<std::size_t> knee_of(std::span<const load_point> curve);

}  // namespace cowrk::metrics
