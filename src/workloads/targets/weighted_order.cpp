#include "workloads/targets/weighted_order.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.hpp"

namespace cowrk::targets {

weighted_order::weighted_order(const std::vector<double>& weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (sum > 1e12) fail("the weights add up to more than a million million; divide them");
  std::uint64_t unit = 0;
  ends_.reserve(weights.size());
  for (const double weight : weights) unit = std::gcd(unit, ends_.emplace_back(std::llround(weight * 1e6)));
  if (unit == 0) fail("every weight is zero, so there is nothing to send");
  const bool are_equal =
      std::all_of(ends_.begin(), ends_.end(), [&](std::uint64_t each) { return each == unit; });
  for (std::uint64_t& end : ends_) end = round_ += end / unit;
  if (are_equal) {
    ends_ = std::vector<std::uint64_t>();
    return;
  }
  // Steps of the golden ratio spread most evenly.
  stride_ = std::max<std::uint64_t>(static_cast<std::uint64_t>(static_cast<double>(round_) * 0.618034), 1);
  while (std::gcd(stride_, round_) != 1) ++stride_;
}

std::size_t weighted_order::at(std::uint64_t turn) const noexcept {
  if (ends_.empty()) return turn % round_;
  const auto place = static_cast<std::uint64_t>(__uint128_t{turn % round_} * stride_ % round_);
  return static_cast<std::size_t>(std::upper_bound(ends_.begin(), ends_.end(), place) - ends_.begin());
}

}  // namespace cowrk::targets
