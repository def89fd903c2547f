#pragma once

#include "metrics/comparison.hpp"

namespace cowrk::report {

std::string format_comparison(const metrics::comparison& outcome);
std::string format_comparison_as_markdown(const metrics::comparison& outcome);

}  // namespace cowrk::report
