#pragma once

#include <cowrk/result.hpp>

#include <array>

#include "core/clock.hpp"
#include "metrics/run_result.hpp"

namespace cowrk::engine {

/// The index of a step or a target.
using step_index = std::uint16_t;
inline constexpr step_index no_step = UINT16_MAX;

enum class fault : std::uint8_t { connect, read, write, timeout };

/// What one thread saw during a short stretch of the run.
struct slice {
  double start_s = 0;
  double end_s = 0;
  std::uint64_t responses = 0;
  std::uint64_t errors = 0;
  std::uint64_t bytes_read = 0;
  metrics::histogram latency;

  void merge(const slice& other);
};

/// One thread's statistics.
class recorder {
 public:
  /// The figures that need no more than an addition.
  metrics::run_result totals;

  /// Applies `change` to the run's tally, and to the step's if there is one.
  template <class Change>
  void count(step_index step, Change change) {
    change(static_cast<metrics::tally&>(totals));
    if (step != no_step) change(tally_of(step));
  }

  /// A status of zero is a reply that has none, as in raw TCP.
  void response(step_index step, unsigned status, std::uint64_t weight = 1) {
    statuses_[status] += weight;
    count(step, [&](metrics::tally& tally) {
      tally.requests.responses += weight;
      if (status >= 400) tally.errors.status += weight;
    });
    if (step != no_step && status != 0) tally_of(step).status[static_cast<int>(status)] += weight;
  }

  [[gnu::always_inline]] void latency(step_index step, duration span, std::uint64_t weight = 1) {
    slice_latency_.record(to_microseconds(span), weight);
    if (step != no_step) tally_of(step).latency.record(to_microseconds(span), weight);
  }

  void fault_of(step_index step, fault kind, error cause, std::uint64_t weight = 1);

  /// What has happened since the last call.
  slice cut_slice(double start_s, double end_s);
  /// Call after the last slice. Steps come in the order of their indexes, without names.
  metrics::run_result take_result();

 private:
  metrics::tally& tally_of(step_index step) {
    if (step >= totals.steps.size()) [[unlikely]]
      totals.steps.resize(step + 1U);
    return totals.steps[step];
  }

  metrics::histogram slice_latency_;
  std::array<std::uint64_t, 1000> statuses_{};
  slice already_cut_;
};

}  // namespace cowrk::engine
