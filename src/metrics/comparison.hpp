#pragma once

#include <string>
#include <vector>

namespace cowrk::metrics {

/// The outcome of comparing two result files.
struct comparison {
  struct part {
    /// The variant, if the files hold sweeps.
    std::string title;
    /// Cells of text; the first row is the header.
    std::vector<std::vector<std::string>> rows;
    std::string conclusion;
  };

  std::vector<part> parts;
  std::vector<std::string> warnings;
  /// What got worse by more than the limit, or is gone. With repeats, only what also stands out from the
  /// noise.
  std::vector<std::string> regressions;
  /// What got worse by more than the limit, but does not stand out from the noise.
  std::vector<std::string> doubts;

  [[nodiscard]] bool is_undecided() const { return regressions.empty() && !doubts.empty(); }
};

}  // namespace cowrk::metrics
