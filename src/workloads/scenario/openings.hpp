#pragma once

#include <map>
#include <vector>

#include "metrics/recorder.hpp"
#include "workloads/scenario/step_names.hpp"

namespace cowrk::scenarios {

/// What the first requests of one scenario's iterations have belonged to. An iteration that came due and
/// never began is taken to be like those.
class openings {
 public:
  void add(metrics::step_index step, const std::vector<std::size_t>& transactions) {
    latest_.first = step;
    latest_.second = transactions;
    if (seen_.size() < max_names || seen_.contains(latest_)) ++seen_[latest_].count;
  }

  /// Deals them out in the proportions in which they were seen.
  metrics::arrival_owners draw() {
    const auto next = std::min_element(seen_.begin(), seen_.end(), [](const auto& a, const auto& b) {
      return a.second.share_drawn() < b.second.share_drawn();
    });
    if (next == seen_.end()) return {};
    ++next->second.drawn;
    return {next->first.first, next->first.second};
  }

 private:
  using owners = std::pair<metrics::step_index, std::vector<std::size_t>>;

  struct tally {
    std::uint64_t count = 0;
    std::uint64_t drawn = 0;

    [[nodiscard]] double share_drawn() const {
      return (static_cast<double>(drawn) + 0.5) / static_cast<double>(count);
    }
  };

  std::map<owners, tally> seen_;
  /// Kept for its memory.
  owners latest_;
};

}  // namespace cowrk::scenarios
