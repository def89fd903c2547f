#pragma once

#include "sim/history.hpp"

namespace cowrk::sim {

/// One arrival as the measured run sees it: with its clock, and its outcome.
struct arrival_view {
  const request_history& request;
  /// From when what happens to it is counted; `never` for one that stays the warm-up's.
  time_point joined;
  // The warm-up's may have had these moved to its end.
  time_point taken_at;
  time_point due;
  time_point first_sent;
  /// When it ended, or the run did.
  time_point end;

  bool timed_out = false;
  /// Whether its answer, or what came of it, was wrong.
  bool is_wrong = false;
  /// A stream that is open at the end, and has not been silent for the timeout.
  bool is_alive = false;
  /// Its answer has sent a flow to log in again.
  bool is_renewal = false;
  /// Nothing for a renewal, or for a request that waits to be sent and is no arrival.
  std::optional<metrics::outcome> outcome;
  /// Zero if it has no answer.
  unsigned last_status = 0;

  [[nodiscard]] bool is_counted() const { return joined != never; }
  [[nodiscard]] bool is_open() const { return request.outcome == fate::waiting; }
  [[nodiscard]] bool is_answered() const { return request.outcome == fate::answered; }
  /// Whether it has been due or sent.
  [[nodiscard]] bool has_clock() const { return due != never || first_sent != never; }
  [[nodiscard]] time_point start() const { return has_clock() ? std::min(due, first_sent) : taken_at; }
};

/// Whether that status alone is right.
bool is_right_status(const trial& what, unsigned status);

/// One for each of `past.requests`.
std::vector<arrival_view> views_of(const trial& what, const history& past);

}  // namespace cowrk::sim
