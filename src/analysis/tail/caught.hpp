#pragma once

#include "analysis/tail/pauses.hpp"
#include "analysis/tail/traits.hpp"

// The sampled requests that were out during a pause: its victims, or its cause.
namespace cowrk::analysis {

/// Any machine has shorter hiccups.
inline constexpr double notable_pause_s = 0.1;

bool is_caught_in(const std::vector<metrics::silence>& pauses, const metrics::sampled_request& request);
/// The part of the tail that spent much of its time in those pauses.
double share_caught(const std::vector<metrics::silence>& pauses, const tail& slow, const observations& seen);
/// Whether they recur, are long, or fill much of the tail.
bool matters(const pause_series& series, const observations& seen);

struct in_step {
  /// For each trait, how many silences that matter it accounts for.
  std::vector<std::size_t> silences;
  /// Those that no trait accounts for.
  std::vector<metrics::silence> pauses;
};

/// Users that reach a slow step together, or reconnect together, make a silence that is no pause.
in_step sort_out_pauses(const std::vector<metrics::silence>& pauses, const std::vector<trait>& traits,
                        const observations& seen);

}  // namespace cowrk::analysis
