#pragma once

#include <string>

#include "metrics/run_result.hpp"

// The formats that grow by one record each interval.
namespace cowrk::report {

std::string csv_header(bool with_server = false);
std::string csv_row(const metrics::interval& span, bool with_server = false);

/// The cells for min, mean, the percentiles and max, each after a comma, and their names.
std::string csv_latency_header();
std::string csv_latency_cells(const metrics::histogram& latency);

/// The HdrHistogram interval log, version 1.3. `started_at` is in seconds since the Unix epoch.
std::string hdr_log_header(double started_at);
std::string hdr_log_row(const metrics::interval& span);

}  // namespace cowrk::report
