#pragma once

#include <deque>

#include "analysis/checks.hpp"

namespace cowrk::analysis {

/// Judges the conditions of --abort-if while a run goes on. docs/checks.md has the rules.
class abort_watch {
 public:
  /// Load is sent for `length`. `shard` is this process's part of the run, if the updates hold only that.
  abort_watch(std::vector<check> conditions, duration timeout, duration length = duration::max(),
              metrics::shard_id shard = {});

  /// Gives a failed verdict if a condition has come true. `so_far` includes `latest`.
  std::optional<metrics::check_verdict> add(const metrics::run_result& latest,
                                            const metrics::run_result& so_far);

 private:
  [[nodiscard]] std::optional<std::string> evidence_for(const check& condition,
                                                        const metrics::run_result& recent,
                                                        const metrics::run_result& so_far) const;
  [[nodiscard]] bool holds_in_silence(const check& condition) const;

  std::vector<check> conditions_;
  duration timeout_;
  duration length_;
  metrics::shard_id shard_;
  std::deque<metrics::run_result> window_;
  /// Since the last response.
  double silent_s_ = 0;
  bool failed_in_silence_ = false;
  /// How long some request has been open in that silence, at least.
  double waited_s_ = 0;
  bool was_waiting_ = false;
};

/// The failed verdicts of the conditions that name a step which the run does not have.
std::vector<metrics::check_verdict> unwatched(const std::vector<check>& conditions,
                                              const metrics::run_result& result);

}  // namespace cowrk::analysis
