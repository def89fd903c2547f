#pragma once

#include <cstdint>

namespace cowrk::metrics {

/// The mean of samples that come one by one, with an interval that may be looked at after each of them. The
/// chance that any of these intervals ever misses the true mean is `risk`, if the samples are roughly normal.
class confidence_sequence {
 public:
  /// A spread below `resolution` is not believed: samples that tie may still differ by that much.
  void add(double sample, double resolution);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] double mean() const { return mean_; }
  /// Half the interval's width. It is infinite for the first few samples.
  [[nodiscard]] double radius(double risk) const { return radius_at(count_, risk); }
  /// How many samples it would take in all to make the radius that small, at the spread seen so far.
  [[nodiscard]] std::uint64_t count_for(double radius, double risk) const;

 private:
  [[nodiscard]] double radius_at(std::uint64_t count, double risk) const;

  std::uint64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
  double resolution_ = 0;
};

}  // namespace cowrk::metrics
