#pragma once

#include <vector>

// Confidence intervals and significance tests over repeated runs.
namespace cowrk::metrics {

/// A median and an interval that holds the true one, whatever the distribution.
struct median_estimate {
  double median = 0;
  double low = 0;
  double high = 0;
  /// At least 0.95 from six samples on. With fewer, the interval is their range and this is lower.
  double confidence = 0;
};

/// `samples` must not be empty.
median_estimate estimate_median(std::vector<double> samples);

/// Welch's test: the chance of a gap between the means this wide, if both come from one distribution.
/// Each side needs two samples.
double chance_of_no_difference(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace cowrk::metrics
