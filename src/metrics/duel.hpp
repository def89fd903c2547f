#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metrics/check_verdict.hpp"

// What `cowrk versus` has found of two builds. docs/versus.md has the method.
namespace cowrk::metrics {

/// The new build's figure over the old one's.
struct ratio_estimate {
  double ratio = 1;
  /// There are no bounds until there are rounds enough.
  double low = 0;
  double high = INFINITY;

  [[nodiscard]] bool is_bounded() const { return std::isfinite(high); }
};

struct paired_figure {
  enum class unit : std::uint8_t { microseconds, per_second, bytes, plain };
  static constexpr std::array<std::string_view, 4> unit_names{"us", "per_second", "bytes", "plain"};

  /// What one round has measured.
  struct pair {
    /// Counted from one.
    std::uint64_t round = 0;
    double old_value = 0;
    double new_value = 0;
    /// From this round and all before it.
    ratio_estimate so_far;
  };

  std::string name;
  unit measured_in = unit::microseconds;
  /// The share by which it may get worse. Without one, it is only shown.
  std::optional<double> limit;
  verdict state = verdict::undecided;
  std::vector<pair> pairs;

  [[nodiscard]] bool higher_is_better() const { return measured_in == unit::per_second; }
  [[nodiscard]] ratio_estimate estimate() const {
    return pairs.empty() ? ratio_estimate() : pairs.back().so_far;
  }
  /// The geometric mean of one side, so that the two have the estimated ratio.
  [[nodiscard]] double typical(double pair::* side) const {
    double sum = 0;
    for (const pair& each : pairs) sum += std::log(each.*side);
    return pairs.empty() ? 0 : std::exp(sum / static_cast<double>(pairs.size()));
  }
};

struct duel {
  /// The commands or the URLs, without secrets.
  std::string old_name;
  std::string new_name;
  /// Whether each round had new servers.
  bool restarts = false;
  /// Whether the two slices of a pair were sent at the same time.
  bool at_once = false;
  /// Whether each server was paused during the other's slices.
  bool pauses = false;
  std::uint64_t rounds = 0;
  /// Pairs of slices, over all rounds.
  std::uint64_t slice_pairs = 0;
  /// The mean. Zero if each slice was a whole run of the load's own shape.
  double slice_s = 0;
  double longest_round_s = 0;
  double elapsed_s = 0;
  /// If it could not tell: about how long that would take. Zero if more time would not help.
  double needed_s = 0;
  /// That the intervals hold the true ratios, each over all rounds.
  double confidence = 0;
  std::vector<paired_figure> figures;
};

}  // namespace cowrk::metrics
