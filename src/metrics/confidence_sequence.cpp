#include "metrics/confidence_sequence.hpp"

#include <algorithm>
#include <cmath>

namespace cowrk::metrics {
namespace {

/// Of the mixture over effect sizes. This one makes the interval narrowest for some tens of samples.
constexpr double prior_precision = 0.5;

}  // namespace

void confidence_sequence::add(double sample, double resolution) {
  const auto count = static_cast<double>(++count_);
  const double step = sample - mean_;
  mean_ += step / count;
  squares_ += step * (sample - mean_);
  resolution_ += (resolution - resolution_) / count;
}

// Student's test as a martingale, which needs no variance to be known: Wang and Ramdas, "Anytime-valid
// t-tests and confidence sequences for Gaussian means with unknown variance".
double confidence_sequence::radius_at(std::uint64_t count, double risk) const {
  if (count < 2 || count_ == 0) return INFINITY;
  const double weight = static_cast<double>(count) + prior_precision;
  const double root = std::pow(risk * risk * prior_precision / weight, 1 / static_cast<double>(count));
  if (root * weight <= prior_precision) return INFINITY;
  const double spread = std::max(std::sqrt(squares_ / static_cast<double>(count_)), resolution_);
  return spread * std::sqrt(weight * (1 - root) / (root * weight - prior_precision));
}

std::uint64_t confidence_sequence::count_for(double radius, double risk) const {
  constexpr std::uint64_t most = 1'000'000;
  std::uint64_t count = count_ + 1;
  while (count < most && count_ > 0 && radius_at(count, risk) > radius) count += 1 + count / 16;
  return count;
}

}  // namespace cowrk::metrics
