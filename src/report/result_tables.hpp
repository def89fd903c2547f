#pragma once

#include "metrics/run_result.hpp"
#include "report/format.hpp"

// The tables that the text report and the HTML page share. One with no data has only its header.
namespace cowrk::report {

table status_table(const metrics::run_result& result);
table cause_table(const metrics::run_result& result);
table timing_table(const metrics::run_result& result);
table wire_table(const metrics::run_result& result);
/// The timings of the run, and then of each step or target.
table stream_timing_table(const metrics::run_result& result);
table stream_count_table(const metrics::run_result& result);
table grpc_status_table(const metrics::run_result& result);
table step_table(std::string title, const std::vector<metrics::step>& steps,
                 const metrics::run_result& result);
/// The run, and each of its parts, if it has a bad outcome.
table outcome_table(const metrics::run_result& result);
table duration_table(std::string title, const std::vector<metrics::step>& timed,
                     const metrics::run_result& result);
table transaction_table(const metrics::run_result& result);
table own_metric_table(const metrics::run_result& result);
table scenario_check_table(const metrics::run_result& result);
/// The tables of the run's steps, targets and other parts, in the order that the pages show them.
std::vector<table> part_tables(const metrics::run_result& result);
table health_table(const std::vector<metrics::generator_health>& parts, const metrics::run_result& result);
table probe_table(const metrics::rate_search& search);

}  // namespace cowrk::report
