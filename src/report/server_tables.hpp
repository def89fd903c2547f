#pragma once

#include "metrics/repeats.hpp"
#include "report/format.hpp"

// What the server under test used. Each table has only its header if that was not measured.
namespace cowrk::report {

table server_table(const metrics::run_result& run);
/// The medians of each variant of a sweep.
table server_table(metrics::run_span runs);

/// A sentence on which CPUs the server and the load had.
std::string cpu_placement(const metrics::run_result& run);

}  // namespace cowrk::report
