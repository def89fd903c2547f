#pragma once

#include "metrics/run_result.hpp"
#include "report/format.hpp"

// The tables that the text report and the HTML page share. One with no data has only its header.
namespace cowrk::report {

table status_table(const stats::run_result& result);
table cause_table(const stats::run_result& result);
table timing_table(const stats::run_result& result);
table step_table(std::string title, const std::vector<stats::step>& steps, const stats::run_result& result);
table scenario_check_table(const stats::run_result& result);
table health_table(const std::vector<stats::generator_health>& parts, const stats::run_result& result);
table probe_table(const stats::rate_search& search);

}  // namespace cowrk::report
