#pragma once

#include "metrics/comparison.hpp"

namespace cowrk::report {

/// For a comparison that is undecided.
inline constexpr std::string_view advice_on_noise =
    "Record more repeats, or use cowrk versus, which pairs the two builds in time to cancel the noise.";

std::string format_comparison(const metrics::comparison& outcome);
std::string format_comparison_as_markdown(const metrics::comparison& outcome);

}  // namespace cowrk::report
