#include "metrics/inference.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace cowrk::metrics {
namespace {

struct sample_mean {
  explicit sample_mean(const std::vector<double>& samples)
      : count(static_cast<double>(samples.size())),
        value(std::accumulate(samples.begin(), samples.end(), 0.0) / count) {
    for (const double sample : samples) variance += (sample - value) * (sample - value) / (count - 1) / count;
  }

  double count;
  double value;
  /// Of the mean, not of the samples.
  double variance = 0;
};

}  // namespace

median_estimate estimate_median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  // The number of samples below the true median is binomial with p = 1/2, which gives the confidence.
  double log_term = -static_cast<double>(count) * std::numbers::ln2;
  double tail = std::exp(log_term);
  std::size_t dropped = 0;
  while (2 * (dropped + 1) < count) {
    log_term += std::log(static_cast<double>(count - dropped) / static_cast<double>(dropped + 1));
    if (tail + std::exp(log_term) > 0.025) break;
    tail += std::exp(log_term);
    ++dropped;
  }
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[dropped], samples[count - 1 - dropped],
          1 - 2 * tail};
}

double chance_of_no_difference(const std::vector<double>& a, const std::vector<double>& b) {
  const sample_mean first(a);
  const sample_mean second(b);
  const double variance = first.variance + second.variance;
  const double gap = std::abs(first.value - second.value);
  if (variance < 1e-30) return gap < 1e-12 ? 1 : 0;
  const double freedom = variance * variance /
                         (first.variance * first.variance / (first.count - 1) +
                          second.variance * second.variance / (second.count - 1));
  return 2 * boost::math::cdf(boost::math::students_t(freedom), -gap / std::sqrt(variance));
}

}  // namespace cowrk::metrics
