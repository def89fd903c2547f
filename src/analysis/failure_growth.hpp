#pragma once

#include "metrics/check_verdict.hpp"
#include "metrics/confidence_sequence.hpp"

namespace cowrk::analysis {

/// Whether more of something fails in the new build than in the old one.
class failure_growth {
 public:
  struct failures {
    std::uint64_t count = 0;
    std::uint64_t out_of = 0;

    [[nodiscard]] double share() const;
  };

  void add_round(failures of_old, failures of_new);

  /// It passes while there is no sign of more. Before the end, only strong evidence fails it.
  [[nodiscard]] metrics::verdict judge(bool is_last_look) const;

  [[nodiscard]] const failures& of_old() const { return old_; }
  [[nodiscard]] const failures& of_new() const { return new_; }

 private:
  [[nodiscard]] double chance_of_excess() const;

  failures old_;
  failures new_;
  /// Of the shares, round by round.
  metrics::confidence_sequence growth_;
};

}  // namespace cowrk::analysis
