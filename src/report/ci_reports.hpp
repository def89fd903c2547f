#pragma once

#include "report/html_report.hpp"

// Results in the forms that CI systems show. `failure` is what ended the command early, if anything did.
namespace cowrk::report {

/// A test suite for each set, with a test case for each check. Without a set, it holds only the failure.
std::string format_junit(const std::vector<titled_runs>& sets, const std::string& failure = {});

/// For a job summary.
std::string format_markdown(const std::vector<titled_runs>& sets, const std::string& failure = {});

}  // namespace cowrk::report
