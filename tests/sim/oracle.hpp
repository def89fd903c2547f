#pragma once

#include "sim/coverage.hpp"

namespace cowrk::sim {

/// Works out from the journals what the result must be, by the rules of docs/results.md.
/// Returns how the engine's result, or its conduct, or its verdict on some random checks, differs from that;
/// empty if it does not.
std::string judge(const trial& what, const trial_outcome& outcome, coverage* reached = nullptr);

}  // namespace cowrk::sim
