#pragma once

#include "metrics/histogram.hpp"

namespace cowrk::analysis {

/// What more requests in flight did to the time that the server took for each.
enum class service_trend : std::uint8_t {
  /// One side has too few samples.
  unmeasured,
  flat,
  grows,
  /// The samples fit either.
  unclear
};

/// `light` may hold only the first few requests of a run, so a difference must stand out from the spread.
service_trend find_service_trend(const metrics::histogram& light, const metrics::histogram& heavy);

}  // namespace cowrk::analysis
