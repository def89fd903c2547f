#pragma once

#include <string>
#include <vector>

#include "report/html_report.hpp"

// What the page's charts show. charts.js draws them.
namespace cowrk::report {

struct chart {
  enum class scale : std::uint8_t { linear, log, percentile, category };

  struct point {
    double x;
    double y;
    /// The error band, if `low` and `high` differ.
    double low = y;
    double high = y;
  };
  struct line {
    std::string name;
    std::vector<point> points;
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  scale x_scale = scale::linear;
  std::vector<line> lines;
  /// The names of x = 0, 1, ... on a category scale.
  std::vector<std::string> categories;
};

std::vector<chart> charts_of_run(const metrics::run_result& run);
std::vector<chart> charts_of_search(const metrics::rate_search& search);
std::vector<chart> charts_of_sweep(metrics::run_span runs);
/// The single runs among `sets`, laid over each other.
std::vector<chart> charts_of_files(const std::vector<titled_runs>& sets);

std::string chart_json(const chart& drawing);

}  // namespace cowrk::report
