#pragma once

#include "metrics/repeats.hpp"
#include "metrics/statistic.hpp"
#include "report/format.hpp"

namespace cowrk::report {

table sweep_table(metrics::run_span runs);
/// Each variant's p50 and p99 as multiples of the first variant's. It has no rows if there is only one.
table latency_ratio_table(metrics::run_span runs);
/// How to read those tables.
std::string sweep_legend(metrics::run_span runs);
/// The tables, and then each variant's steps and scenario checks; with `details`, its targets too.
std::string slowest_title(const metrics::variant_runs& group);
std::string format_sweep(metrics::run_span runs, bool details);

struct variant_tables {
  std::string title;
  std::vector<table> tables;
};

/// The steps, targets and scenario checks of each variant that has any, added up over its repeats.
std::vector<variant_tables> sweep_parts(metrics::run_span runs, bool with_targets);

/// The first few distinct ones, with their variants in their steps' names.
std::vector<metrics::failure_sample> sweep_failures(metrics::run_span runs);
/// Each kind of warning once, with the variants that had it.
std::vector<std::string> sweep_warnings(metrics::run_span runs);

std::string sweep_csv_header(const metrics::run_result& first,
                             metrics::metric_table columns = metrics::all_metrics());
/// The row of the last of `runs`.
std::string sweep_csv_row(metrics::run_span runs, metrics::metric_table columns = metrics::all_metrics());

}  // namespace cowrk::report
