#pragma once

#include "metrics/run_result.hpp"

// Fills in what the files of earlier releases lack. Only the result reader uses it, so that no other code
// needs to know of them.
namespace cowrk::report {

/// From counts that overlap. Where they leave a doubt, the worse outcome is taken.
void infer_outcomes(metrics::tally& part);
metrics::outcome_counts infer_outcomes(const metrics::interval& span);

/// From the settings, as those releases named them. Also whether a signal cut the run short.
metrics::run_facts infer_facts(const std::map<std::string, std::string>& settings, bool is_paced);
void infer_why_cut_short(metrics::run_result& result);
void note_unrecorded_settings(metrics::run_result& result);

/// From the three fields that every release has written.
metrics::check_verdict older_verdict(std::string name, bool passed, std::string observed);

}  // namespace cowrk::report
