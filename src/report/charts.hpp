#pragma once

#include <string>
#include <vector>

#include "report/html_report.hpp"

// What the page's charts show. charts.js draws them.
namespace cowrk::report {

struct chart {
  enum class scale : std::uint8_t { linear, log, percentile, category };
  enum class stroke : std::uint8_t { solid, dots, dashed };

  struct point {
    double x;
    double y;
    /// The error band, if `low` and `high` differ.
    double low = y;
    double high = y;
    /// Written beside it, if the axes do not say which load it stands for.
    std::string label;
  };
  struct line {
    std::string name;
    std::vector<point> points;
    stroke drawn = stroke::solid;
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  scale x_scale = scale::linear;
  std::vector<line> lines;
  /// The names of x = 0, 1, ... on a category scale.
  std::vector<std::string> categories;
  /// What follows a value in the tooltip, if the y axis does not tell.
  std::optional<std::string> unit;
  /// Whether the y axis spans just the values, and not from zero. Their bands may then be cut off.
  bool fits_values = false;
  bool has_log_values = false;
  /// Whether the points are joined as they are listed, and not from left to right.
  bool keeps_order = false;
  /// The x axis reaches at least so far.
  double x_until = 0;
  /// Points that get a ring, and their label.
  std::vector<point> marks;

  /// For a heat map, in place of lines. `share` is of the samples of that stretch of time.
  struct cell {
    double x_from, x_to, y_from, y_to, share;
    std::uint64_t count;
  };
  std::vector<cell> cells;
};

inline constexpr const char* rate_axis = "Rate (1/s)";
inline constexpr const char* latency_axis = "Latency (ms)";

std::vector<chart> charts_of_run(const metrics::run_result& run);
std::vector<chart> charts_of_search(const metrics::rate_search& search);
std::vector<chart> charts_of_sweep(metrics::run_span runs);
/// The single runs among `sets`, on the same axes.
std::vector<chart> charts_of_runs(const std::vector<titled_runs>& sets);
/// Those, and likewise the sweeps.
std::vector<chart> charts_of_files(const std::vector<titled_runs>& sets);

std::string chart_json(const chart& drawing);

}  // namespace cowrk::report
