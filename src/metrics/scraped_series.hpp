#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cowrk::metrics {

/// One series of a server's Prometheus metrics, over a run.
struct scraped_series {
  /// What its values are: a gauge's own, a counter's gain in a second, or the mean of what a histogram or a
  /// summary has gained.
  enum class reading : std::uint8_t { value, per_second, mean };

  struct point {
    /// From the start of the run. A gain is since the point before.
    double t_s;
    double value;
  };

  std::string url;
  std::string metric;
  /// As the server writes them, between braces. Empty if it has none.
  std::string labels;
  reading is = reading::value;
  /// Over the whole run.
  double mean = 0;
  std::vector<point> points;
};

inline constexpr std::array<std::string_view, 3> reading_names{"value", "per_second", "mean"};

}  // namespace cowrk::metrics
