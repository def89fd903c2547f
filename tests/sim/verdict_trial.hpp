#pragma once

#include "sim/check_oracle.hpp"
#include "sim/coverage.hpp"

namespace cowrk::sim {

/// Draws gates from the trial's seed, and holds `reported` to them. `parts` starts with the run.
/// Returns how the product's verdicts differ from the oracle's; empty if they do not.
std::string try_checks(const trial& what, const books& truth, const std::vector<true_part>& parts,
                       const metrics::run_result& reported, coverage& reached);

}  // namespace cowrk::sim
