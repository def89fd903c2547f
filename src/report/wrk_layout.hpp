#pragma once

#include "report/text_report.hpp"

namespace cowrk::report {

/// The lines that programs written for wrk and wrk2 parse by position.
std::string format_wrk_report(const metrics::run_result& result, const text_options& options);

struct spectrum_point {
  double percent;
  std::uint64_t value;
  std::uint64_t count;
};

/// HdrHistogram's percentile ladder: five steps for each halving of the distance to 100%.
std::vector<spectrum_point> percentile_spectrum(const metrics::histogram& samples);

}  // namespace cowrk::report
