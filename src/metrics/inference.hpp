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

/// What is known of a figure's noise before any run is seen, as standard deviations from run to run.
struct noise_bounds {
  /// The smallest step between two of its values. Runs that tie may still differ by less.
  double resolution = 0;
  /// What sampling causes, even if the runs happen to agree.
  double least = 0;
  /// What to assume where the runs are too few to measure it.
  double assumed = 0;
};

/// Whether `after` lies above `before` by more than noise does, but for a chance of about `significance`.
/// The spread is taken from `before` alone, so raising a value of `after` never turns a yes into a no.
/// Each side needs two samples.
bool stands_above(const std::vector<double>& before, const std::vector<double>& after, noise_bounds noise,
                  double significance);

}  // namespace cowrk::metrics
