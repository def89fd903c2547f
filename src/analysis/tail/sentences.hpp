#pragma once

#include "metrics/tail.hpp"

namespace cowrk::analysis {

/// `slow` names the tail that the finding's shares are of: "the slowest 1%".
std::string sentence_for(const metrics::tail_finding& found, std::string_view slow);

}  // namespace cowrk::analysis
