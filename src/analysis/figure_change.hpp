#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Judges one figure, from its values in the old runs and in the new ones.
namespace cowrk::analysis {

struct figure_values {
  enum class kind : std::uint8_t {
    /// Higher is better.
    rate,
    /// A time or a count. Lower is better.
    cost,
    /// The share of something that failed.
    share,
  };

  kind of = kind::cost;
  /// Neither is empty. A cost that a run lacks because nothing was answered is infinite.
  std::vector<double> before;
  std::vector<double> after;
  /// How many events the figure rests on in an old run. For a percentile, those beyond it.
  double events = 1;
  /// The least change that means anything, in the figure's unit.
  double resolution = 0;
  /// Whether it lies in the latency's tail, which is noisier than the middle.
  bool in_tail = false;
  /// Whether it is of one step or target. Those are noisier than the totals, and there may be many.
  bool of_part = false;
};

struct figure_change {
  /// Medians; or the worst runs, if only those show a regression.
  double before = 0;
  double after = 0;
  bool of_worst_runs = false;
  /// Whether it stands out from the noise, one way or the other.
  bool worse = false;
  bool better = false;
  bool past_limit = false;
  /// It got worse by more than the limit, yet does not stand out from the noise.
  bool hidden_by_noise = false;
};

/// `significance` is the chance of a false "worse" that this figure may have. Without it, noise is not
/// judged, and `limit` alone decides.
figure_change judge_figure(const figure_values& values, std::optional<double> limit,
                           std::optional<double> significance);

}  // namespace cowrk::analysis
