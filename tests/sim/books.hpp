#pragma once

#include "sim/arrival_view.hpp"

namespace cowrk::sim {

/// The figures that a trial's journals call for.
struct books {
  /// A wait that is going on at the end. It enters its timing only if it is a long one.
  struct open_wait {
    metrics::tally* owner;
    metrics::timing timing;
    std::uint64_t microseconds;
  };

  metrics::run_result run;
  /// Steps or targets, by the start of their path.
  std::map<std::string, metrics::tally> steps;
  /// They have only outcomes.
  std::map<std::string, metrics::tally> transactions;
  metrics::check_tally checks;
  /// With several origins, the wait for a connection ends at a moment that the journal does not show.
  double most_connection_wait_us = 0;
  std::vector<open_wait> waits;
  /// The threads' histories, once they have been added up.
  std::vector<history> histories;

  /// The run's tally, and that of the request's step.
  std::vector<metrics::tally*> tallies_of(const request_facts& request) {
    if (request.step.empty()) return {&run};
    return {&run, &steps[request.step]};
  }
  /// One that has timed out counts in any case.
  void add_wait(metrics::tally& to, metrics::timing timing, duration waited, bool timed_out) {
    if (timed_out) {
      (to.*timing).record(to_microseconds(waited));
    } else {
      waits.push_back({&to, timing, to_microseconds(waited)});
    }
  }
  /// Returns how many of the run's own waits were longer than that.
  std::uint64_t enter_long_waits(metrics::timing timing, std::uint64_t usual_us) {
    std::uint64_t entered = 0;
    for (const open_wait& each : waits) {
      if (each.timing != timing || each.microseconds <= usual_us) continue;
      (each.owner->*timing).record(each.microseconds);
      entered += each.owner == &run ? 1 : 0;
    }
    return entered;
  }
};

/// Adds up the threads' histories by the rules of docs/results.md.
/// Throws a setup_error if the client did something that the rules forbid.
std::unique_ptr<books> keep_books(const trial& what, const trial_outcome& outcome);

}  // namespace cowrk::sim
