#pragma once

#include "metrics/table.hpp"

namespace cowrk::metrics {

/// One number from a metric: a counter's or a gauge's value, or a histogram's percentile or mean.
struct statistic {
  const metric* source = &latency_metric();
  /// For a histogram; without it, the mean.
  std::optional<double> percentile;

  /// Times are in microseconds. Nothing for an empty histogram, or for a metric that a step does not keep.
  [[nodiscard]] std::optional<double> of(const run_result& run) const;
  [[nodiscard]] std::optional<double> of(const tally& step) const;

  /// Such as "connect.p99".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string show(double value) const;
};

/// The value of each counter and gauge that has the trait, and the p50 and p99 of each such histogram.
std::vector<statistic> statistics_with(metric::trait wanted, metric_table table);

}  // namespace cowrk::metrics
