// The rules for an arrival's outcome, from docs/results.md, docs/checks.md and docs/streams.md.

#include "sim/arrival_view.hpp"

namespace cowrk::sim {
namespace {

using metrics::outcome;

/// A request of the warm-up counts only if it is still open a whole timeout later, or at the end; then as if
/// it began with the run. A stream joins at once, and keeps its clock.
arrival_view place_in_run(const trial& what, const history& past, const request_history& request) {
  arrival_view view{request,
                    {},
                    request.taken_at,
                    std::min(request.due, request.repeats_since),
                    request.first_sent,
                    std::min(request.ended_at, past.end)};
  if (!request.in_warmup) return view;
  const time_point adoption = std::min(past.counting_from + what.plan.timeout, past.end);
  const bool has_ended =
      request.ended_at < adoption || (request.ended_at == adoption && adoption == past.end);
  view.joined = std::min(request.joined_as_stream, has_ended ? never : adoption);
  if (past.end <= past.counting_from) view.joined = never;
  if (!view.is_counted()) return view;
  view.taken_at = past.counting_from;
  if (request.joined_as_stream != never) return view;
  if (view.due != never) view.due = past.counting_from;
  view.first_sent = std::max(view.first_sent, past.counting_from);
  return view;
}

/// When a stream had shown all that is asked of it; `never` if it has not.
time_point met_at(const trial& what, const request_history& request) {
  time_point when = request.first(piece::head);
  if (what.expects_value) when = std::max(when, request.first(piece::right_value));
  if (what.has_tokens()) when = std::max(when, request.first(piece::token));
  return when;
}

bool is_wrong(const trial& what, const request_history& request) {
  if (request.is_dead_end || has_wrong_piece(what, request)) return true;
  if (request.outcome != fate::answered) return false;
  if (request.has(piece::head)) return what.expects_value && !request.has(piece::right_value);
  if (what.by_flow && request.step != "/read" && !request.has_value) return true;
  if (!what.has_streams()) return !is_right_status(what, request.status);
  // No body of the model server is JSON.
  return request.status == 200 || !what.expected_statuses.contains(request.status) || what.expects_value;
}

/// Whether it has at some time waited for the timeout. Each piece of a stream starts that again.
bool has_timed_out(const arrival_view& view, duration timeout) {
  const request_history& request = view.request;
  if (request.outcome == fate::aborted || request.outcome == fate::starved) return true;
  if (!view.has_clock() && !view.is_open()) return false;
  time_point from = view.start();
  for (const heard_piece& next : request.pieces) {
    if (next.at >= view.joined && next.at - from >= timeout) return true;
    from = next.at;
  }
  return view.end - from >= timeout;
}

void judge(const trial& what, arrival_view& view, duration slowest_to_meet) {
  const request_history& request = view.request;
  const duration timeout = what.plan.timeout;
  view.timed_out = has_timed_out(view, timeout);
  view.is_renewal = what.by_flow && view.is_answered() && request.status == 401 && request.step != "/login" &&
                    !request.is_repeat && !view.timed_out;
  if (view.is_renewal) return;
  view.is_wrong = is_wrong(what, request);
  view.is_alive = view.is_open() && request.has(piece::head) && view.end - request.heard_at() < timeout;
  const bool has_met = view.is_alive && met_at(what, request) != never;
  if (view.is_alive && !has_met && view.end - view.first_sent >= slowest_to_meet + timeout)
    view.timed_out = true;

  if (view.is_wrong) {
    view.outcome = outcome::wrong;
  } else if (view.is_answered() || has_met) {
    view.outcome = view.timed_out ? outcome::late : outcome::good;
  } else if (!view.is_open()) {
    view.outcome = outcome::failed;
  } else if (view.timed_out) {
    view.outcome = outcome::overdue;
  } else if (view.has_clock()) {
    view.outcome = outcome::undecided;
  }
  if (view.is_wrong || view.is_answered() || has_met)
    view.last_status = request.has(piece::head) ? 200 : request.status;
}

}  // namespace

bool is_right_status(const trial& what, unsigned status) {
  if (!what.expected_statuses.empty()) return what.expected_statuses.contains(status);
  return status < 300 || status == 304 || (what.by_scenario && !what.by_flow && status < 400);
}

std::vector<arrival_view> views_of(const trial& what, const history& past) {
  std::vector<arrival_view> views;
  duration slowest_to_meet{};
  for (const request_history& request : past.requests) {
    const arrival_view& view = views.emplace_back(place_in_run(what, past, request));
    const time_point met = met_at(what, request);
    if (met != never)
      slowest_to_meet =
          std::max(slowest_to_meet, met - (met < view.joined ? request.first_sent : view.first_sent));
  }
  for (arrival_view& view : views) judge(what, view, slowest_to_meet);
  return views;
}

}  // namespace cowrk::sim
