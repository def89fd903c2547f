#pragma once

#include "report/charts.hpp"
#include "report/format.hpp"
#include "report/text_report.hpp"

// What every form of the report of `versus` says. `runs` are the old build's result and the new one's.
namespace cowrk::report {

/// Whether the new build is worse than the old one, as opposed to having failed a check.
bool is_regression(metrics::run_span runs);
/// One sentence.
std::string duel_conclusion(metrics::run_span runs);
table ratio_table(const metrics::duel& found);
/// Sentences on how it was measured, and on what that cannot cancel.
std::vector<std::string> duel_method(metrics::run_span runs);
/// Those of both builds. One that only one of them has says which.
std::vector<std::string> duel_warnings(metrics::run_span runs);

/// The text, up to the verdicts.
std::string format_duel(metrics::run_span runs, const text_options& options);
std::string format_duel_progress(double elapsed_s, std::uint64_t rounds,
                                 const std::vector<metrics::paired_figure>& figures);

std::vector<chart> charts_of_duel(const metrics::duel& found);

}  // namespace cowrk::report
