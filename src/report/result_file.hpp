#pragma once

#include <string>
#include <vector>

#include "metrics/run_result.hpp"

// The result file. docs/results.md describes it; every later release has to read what this one writes.
namespace cowrk::report {

inline constexpr int result_format = 1;

std::string format_result(const metrics::run_result& result);

/// The file of a sweep or of repeats, with every run in the order that they ran, or that of `versus`.
std::string format_runs(const std::vector<metrics::run_result>& runs);

/// The one run in a result file, or all the runs of a sweep.
/// Throws a setup_error that says whether `text` is damaged, foreign or too new.
std::vector<metrics::run_result> parse_results(std::string_view text);

/// The same for a file, whose name goes into the message.
std::vector<metrics::run_result> read_results(const std::string& path);

/// What `format_result` has made of an update of a run in progress, whose counts need not add up.
metrics::run_result parse_update(std::string_view text);

}  // namespace cowrk::report
