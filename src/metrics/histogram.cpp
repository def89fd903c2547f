#include "metrics/histogram.hpp"

#include <cmath>

namespace cowrk::metrics {

void histogram::merge(const histogram& other) {
  for (std::size_t r = 0; r < row_count; ++r) {
    if (other.rows_[r].empty()) continue;
    rows_[r].resize(row_size);
    for (std::size_t i = 0; i < row_size; ++i) rows_[r][i] += other.rows_[r][i];
  }
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

void histogram::clear() {
  for (auto& row : rows_) std::fill(row.begin(), row.end(), 0);
  count_ = max_ = 0;
  sum_ = 0;
  min_ = UINT64_MAX;
}

bool histogram::restore_exact(std::uint64_t min, std::uint64_t max, double sum) {
  if (count_ == 0) return true;
  if (min > max || index_of(min) != index_of(min_) || index_of(max) != index_of(max_)) return false;
  const double mean = sum / static_cast<double>(count_);
  if (!(mean > static_cast<double>(min) - 1 && mean < static_cast<double>(max) + 1)) return false;
  min_ = min;
  max_ = max;
  sum_ = sum;
  return true;
}

std::vector<histogram::bucket> histogram::buckets() const {
  std::vector<bucket> found;
  for (std::size_t r = 0; r < row_count; ++r) {
    for (std::size_t i = 0; i < rows_[r].size(); ++i) {
      const std::size_t index = r * row_size + i;
      if (rows_[r][i] > 0) found.push_back({std::min(highest_in(index), max_), rows_[r][i], index});
    }
  }
  return found;
}

double histogram::middle_of(const bucket& entry) const {
  return static_cast<double>(std::max(lowest_in(entry.index), min_) + entry.value) / 2;
}

double histogram::stdev() const {
  if (count_ < 2) return 0;
  double squares = 0;
  for (const bucket& entry : buckets()) {
    squares += std::pow(middle_of(entry) - mean(), 2) * static_cast<double>(entry.count);
  }
  return std::sqrt(squares / static_cast<double>(count_ - 1));
}

double histogram::share_within_stdev() const {
  const double deviation = stdev();
  std::uint64_t within = 0;
  for (const bucket& entry : buckets()) {
    if (std::abs(middle_of(entry) - mean()) <= deviation) within += entry.count;
  }
  return count_ > 0 ? static_cast<double>(within) / static_cast<double>(count_) : 0;
}

std::uint64_t histogram::percentile(double percent) const {
  if (percent >= 100) return max_;
  if (!(percent > 0)) return min();
  // The factor undoes rounding: 99.9% of 1,000 must be rank 999, not 1,000.
  const double rank = std::ceil(percent / 100 * static_cast<double>(count_) * (1 - 1e-15));
  std::uint64_t seen = 0;
  for (std::size_t r = 0; r < row_count; ++r) {
    for (std::size_t i = 0; i < rows_[r].size(); ++i) {
      seen += rows_[r][i];
      if (static_cast<double>(seen) >= rank) return std::min(highest_in(r * row_size + i), max_);
    }
  }
  return max_;
}

histogram histogram::with_wrk_correction(std::uint64_t expected) const {
  histogram corrected = *this;
  if (expected == 0) return corrected;
  for (const bucket& entry : buckets()) {
    if (entry.value < 2 * expected) continue;
    // All the steps that fall into one bucket are added at once: a long stall has millions.
    for (std::uint64_t value = entry.value - expected; value > expected;) {
      const std::uint64_t floor = std::max(lowest_in(index_of(value)), expected + 1);
      const std::uint64_t steps = (value - floor) / expected + 1;
      corrected.record(value - (steps - 1) * expected / 2, steps * entry.count);
      value -= steps * expected;
    }
  }
  return corrected;
}

}  // namespace cowrk::metrics
