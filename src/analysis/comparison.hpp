#pragma once

#include <optional>

#include "report/sweep.hpp"

namespace cowrk::report {

struct comparison {
  struct part {
    /// The variant, if the files hold sweeps.
    std::string title;
    table rows;
    std::string conclusion;
  };

  std::vector<part> parts;
  std::vector<std::string> warnings;
  /// What got worse by more than the limit. With repeats, only what also stands out from the noise.
  std::vector<std::string> regressions;
};

/// Throws a setup_error if the two have no variant in common. `limit` is a fraction.
comparison compare(run_span before, run_span after, std::optional<double> limit);

std::string format_comparison(const comparison& outcome);
std::string format_comparison_as_markdown(const comparison& outcome);

/// Each setting that differs and is not `ignored`, as "name: old vs new".
std::vector<std::string> differing_settings(const metrics::run_result& a, const metrics::run_result& b,
                                            std::initializer_list<const char*> ignored = {});

}  // namespace cowrk::report
