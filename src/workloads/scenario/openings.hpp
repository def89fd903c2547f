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
  void add(metrics::step_index step, const std::vector<std::size_t>& transactions, metrics::awaited awaits) {
    latest_.step = step;
    latest_.transactions = transactions;
    latest_.awaits = awaits;
    if (seen_.size() < max_names || seen_.contains(latest_)) ++seen_[latest_].count;
  }

  /// Deals them out in the proportions in which they were seen.
  metrics::arrival_owners draw() {
    const auto next = std::min_element(seen_.begin(), seen_.end(), [](const auto& a, const auto& b) {
      return a.second.share_drawn() < b.second.share_drawn();
    });
    if (next == seen_.end()) return {};
    ++next->second.drawn;
    return {next->first.step, next->first.transactions, next->first.awaits};
  }

 private:
  struct owners {
    metrics::step_index step = metrics::no_step;
    std::vector<std::size_t> transactions;
    metrics::awaited awaits = metrics::awaited::response;

    auto operator<=>(const owners&) const = default;
  };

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
