#pragma once

#include "report/html_report.hpp"

// Results in the forms that CI systems show.
namespace cowrk::report {

/// A test suite for each set, with a test case for each finding of its verdict.
std::string format_junit(const std::vector<titled_runs>& sets);

/// For a job summary.
std::string format_markdown(const std::vector<titled_runs>& sets);

/// Whether a file whose first kilobyte is `start` is one of those, or a page of `format_html`.
bool is_own_report(std::string_view start);

}  // namespace cowrk::report
