#pragma once

#include "metrics/repeats.hpp"
#include "report/format.hpp"

// The tables of a model's figures. For any other load, each has only its header.
namespace cowrk::report {

/// The lengths that were reached, beside those that were asked for.
table length_table(const metrics::run_result& result);
/// A row for each variant, with the medians of its runs.
table speed_table(metrics::run_span runs);
/// A row for each probe.
table speed_table(const metrics::rate_search& search);

}  // namespace cowrk::report
