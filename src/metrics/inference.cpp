#include "metrics/inference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "metrics/distributions.hpp"

namespace cowrk::metrics {
namespace {

/// The one-sided Mann-Whitney test: the chance that so few pairs have `after` at or below `before`.
double chance_of_ranks(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> sorted = before;
  std::sort(sorted.begin(), sorted.end());
  std::size_t pairs = 0;
  for (const double value : after)
    pairs += static_cast<std::size_t>(sorted.end() - std::lower_bound(sorted.begin(), sorted.end(), value));
  const std::size_t all_pairs = before.size() * after.size();
  if (all_pairs > 400) {
    const auto all = static_cast<double>(all_pairs);
    const double deviation = std::sqrt(all * static_cast<double>(before.size() + after.size() + 1) / 12);
    return normal_tail((all / 2 - static_cast<double>(pairs) - 0.5) / deviation);
  }
  // The orderings with each number of such pairs are the coefficients of a Gaussian binomial.
  std::vector<double> orderings(pairs + 1);
  orderings[0] = 1;
  double total = 1;
  for (std::size_t i = 1; i <= after.size(); ++i) {
    const std::size_t size = before.size() + i;
    for (std::size_t k = pairs; k >= size; --k) orderings[k] -= orderings[k - size];
    for (std::size_t k = i; k <= pairs; ++k) orderings[k] += orderings[k - i];
    total *= static_cast<double>(size) / static_cast<double>(i);
  }
  return std::accumulate(orderings.begin(), orderings.end(), 0.0) / total;
}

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

bool stands_above(const std::vector<double>& before, const std::vector<double>& after, noise_bounds noise,
                  double significance) {
  const auto old_count = static_cast<double>(before.size());
  const auto new_count = static_cast<double>(after.size());
  const double mean = std::accumulate(before.begin(), before.end(), 0.0) / old_count;
  double squares = 0;
  for (const double sample : before) squares += (sample - mean) * (sample - mean);
  const double spread = std::sqrt(squares / (old_count - 1) + noise.resolution * noise.resolution / 12);
  const double median = estimate_median(after).median;
  const double z = normal_bound(significance);
  const double t = student_bound(before.size() - 1, significance);

  // The standard error of the gap, in units of the spread. A median varies pi/2 times as much as a mean.
  const double scale = std::sqrt(1 / old_count + std::min(0.5, std::numbers::pi / 2 / new_count));
  // Ranks are not misled by one odd run, but it takes many runs for them to show anything.
  if (chance_of_ranks(before, after) < significance) return true;
  if (median - mean <= z * noise.least * scale) return false;
  if (median - mean > t * spread * scale) return true;

  // A few runs say too little of the spread for Student's test, yet a wide gap beyond them all is no noise.
  const double highest = *std::max_element(before.begin(), before.end());
  const double lowest = *std::min_element(after.begin(), after.end());
  const double wide = z * std::max(spread, noise.assumed);
  return lowest - highest > 2 * wide / std::min(old_count, new_count) || median - highest > 2 * wide;
}

}  // namespace cowrk::metrics
