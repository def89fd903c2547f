#pragma once

#include "metrics/repeats.hpp"
#include "report/json_node.hpp"

// The member "versus" of a result file.
namespace cowrk::report {

/// `runs` are the old build's result and the new one's.
boost::json::object duel_json(metrics::run_span runs);
metrics::duel read_duel(const json_node& from);

}  // namespace cowrk::report
