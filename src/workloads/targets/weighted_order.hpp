#pragma once

#include <cstdint>
#include <vector>

namespace cowrk::targets {

/// Deals out indexes so that each whole round meets the weights exactly, and no index comes in a clump.
class weighted_order {
 public:
  /// Weights count to six decimal places. Throws a setup_error if they are all zero, or too large.
  explicit weighted_order(const std::vector<double>& weights);

  /// How many turns a round has.
  [[nodiscard]] std::uint64_t round() const noexcept { return round_; }
  [[nodiscard]] std::size_t at(std::uint64_t turn) const noexcept;

 private:
  std::uint64_t round_ = 0;
  /// It has no factor in common with the round, so a round visits every place once.
  std::uint64_t stride_ = 1;
  /// Where each index's places end. Empty if all have one.
  std::vector<std::uint64_t> ends_;
};

}  // namespace cowrk::targets
