#pragma once

#include <string>

#include "metrics/run_verdict.hpp"

namespace cowrk::report {

struct text_options {
  bool distribution = false;
  bool uncorrected = false;
  bool details = false;
};

/// The two lines that wrk prints before a run. `length` is "10s", for instance.
std::string format_banner(std::string_view length, std::string_view url, std::uint64_t threads,
                          std::uint64_t connections);

/// wrk's report, or wrk2's for a paced run, and then whatever else the run or the options call for.
std::string format_report(const metrics::run_result& result, const text_options& options);

std::string format_verdicts(const std::vector<metrics::check_verdict>& checks);
/// The findings of a run or a sweep. Nothing if it has no checks, so that its output stays as wrk's.
std::string format_gate(metrics::run_span runs);
/// What was observed, and whether the check was implied.
std::string observed_text(const metrics::check_verdict& check);
/// Such as "PASS".
std::string_view verdict_label(const metrics::check_verdict& check);
/// Such as "1 of 3 checks failed".
std::string summarise(const metrics::run_verdict& judged);
std::string format_search(const metrics::rate_search& search, const metrics::run_result& winner);
std::string format_search_conclusion(const metrics::rate_search& search, const metrics::run_result& winner);

}  // namespace cowrk::report
