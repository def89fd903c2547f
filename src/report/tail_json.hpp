#pragma once

#include "metrics/run_result.hpp"
#include "report/json_node.hpp"

// The slowest requests, the findings and the scraped series in the result file.
namespace cowrk::report {

void put_tail(boost::json::object& object, const metrics::run_result& result);
/// A file from before these has none.
void read_tail(const json_node& from, metrics::run_result& result);

}  // namespace cowrk::report
