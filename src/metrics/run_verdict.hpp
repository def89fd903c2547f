#pragma once

#include "metrics/repeats.hpp"

namespace cowrk::metrics {

/// Whether a run, a sweep, a search or a new build has passed. The exit code and every report are made from
/// this alone.
struct run_verdict {
  /// From the best to the worst.
  enum class kind : std::uint8_t { passed, undecided, no_response, failed, broken };

  kind state = kind::passed;
  /// The checks, and then whatever else fails the run. One of them has failed unless the run has passed.
  std::vector<check_verdict> findings;

  [[nodiscard]] bool passed() const { return state == kind::passed; }
  [[nodiscard]] std::size_t failed_findings() const;
};

/// `runs` is one run, or those of a sweep. A run that never started is an empty one with a `failure`.
run_verdict verdict_of(run_span runs);
inline run_verdict verdict_of(const run_result& run) { return verdict_of({&run, 1}); }

/// Why they ended early, if that fails them; otherwise empty.
std::string failed_end_of(run_span runs);

/// Each check of one variant of a sweep, over its repeats.
std::vector<check_verdict> checks_of(const variant_runs& group);

}  // namespace cowrk::metrics
