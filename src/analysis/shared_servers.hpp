#pragma once

#include <array>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// The load of `versus` that missed a build, and went to a server that the other's load went to as well.
/// It is as fast for both, and so pulls each ratio towards one.
struct shared_load {
  /// Of the requests of the build that it hit hardest.
  double share = 0;
  /// The one that got most of those.
  std::string server;

  /// Set if the builds got too little for a pass to be about them.
  [[nodiscard]] std::optional<metrics::check_verdict> finding() const;
  [[nodiscard]] std::string warning() const;
};

/// `servers` are the builds' own, as host and port.
shared_load shared_load_of(const metrics::run_result& of_old, const metrics::run_result& of_new,
                           const std::array<std::string, 2>& servers);

}  // namespace cowrk::analysis
