#include "analysis/service_trend.hpp"

#include <cmath>

namespace cowrk::analysis {
namespace {

/// Times that differ by less than this factor count as alike.
constexpr double alike = 1.1;

/// Fisher's sum of -ln(p), where p is the chance that a heavy sample is as fast as a light one. If the load
/// makes no difference, its mean and its variance are at most the number of light samples.
double surprise(const metrics::histogram& light, const metrics::histogram& heavy) {
  const std::vector<metrics::histogram::bucket> others = heavy.buckets();
  auto next = others.begin();
  double as_fast = 1;
  double sum = 0;
  for (const metrics::histogram::bucket& each : light.buckets()) {
    const double limit = alike * static_cast<double>(each.value);
    for (; next != others.end() && static_cast<double>(next->value) <= limit; ++next)
      as_fast += static_cast<double>(next->count);
    sum -= static_cast<double>(each.count) * std::log(as_fast / static_cast<double>(heavy.count() + 1));
  }
  return sum;
}

}  // namespace

service_trend find_service_trend(const metrics::histogram& light, const metrics::histogram& heavy) {
  if (light.count() == 0 || heavy.count() == 0) return service_trend::unmeasured;
  const auto samples = static_cast<double>(light.count());
  const double excess = surprise(light, heavy) - samples;
  const bool slower = heavy.mean() > alike * light.mean();
  // Close to the 99th percentile of that sum, which has a gamma distribution.
  if (slower && excess > 2.33 * std::sqrt(samples) + 1.5) return service_trend::grows;
  if (light.count() < 3) return service_trend::unmeasured;
  // A server that was cold at first has not shown what it can do under a light load.
  if (light.min() > 2 * heavy.percentile(90)) return service_trend::unclear;
  const bool suspicious = excess > 1.3 * std::sqrt(samples) || heavy.mean() > 3 * light.mean();
  return slower && suspicious ? service_trend::unclear : service_trend::flat;
}

}  // namespace cowrk::analysis
