#include "sim/coverage.hpp"

#include <fmt/format.h>

namespace cowrk::sim {
namespace {

constexpr std::string_view of_trials = "Trials with";
constexpr std::string_view of_arrivals = "Arrivals";
constexpr std::string_view of_checks = "Checks";
constexpr std::string_view of_implied_checks = "Implied checks";
constexpr std::string_view of_runs = "Runs";

using features = std::map<std::string_view, bool>;

void note(features& seen, std::string_view name, bool is_there) { seen[name] = seen[name] || is_there; }

void note_redirects(features& seen, const trial& what, const request_history& request) {
  const bool is_redirect = request.status / 100 == 3 && request.status != 304 && !request.is_dead_end;
  const bool was_followed = !request.earlier_hops.empty();
  note(seen, "a redirect followed by a target", was_followed && !what.by_scenario);
  note(seen, "a redirect followed by a scenario", was_followed && what.by_scenario);
  note(seen, "a redirect followed over HTTP/2", was_followed && what.plan.http2);
  note(seen, "a chain of redirects", request.earlier_hops.size() > 1);
  note(seen, "a redirect to another origin", request.origin != request.first_origin);
  note(seen, "too many redirects", request.is_dead_end && request.location != nowhere);
  note(seen, "a bad Location", request.is_dead_end && request.location == nowhere);
  note(seen, "a redirect that is wrong", is_redirect && !is_right_status(what, request.status));
  note(seen, "a redirect that is expected", is_redirect && what.expected_statuses.contains(request.status));
  note(seen, "a redirect that a scenario takes",
       is_redirect && what.by_scenario && !what.by_flow && what.expected_statuses.empty());
  note(seen, "status 304", request.status == 304);
}

void note_stream(features& seen, const trial& what, const request_history& request) {
  const bool has_opened = request.has(piece::head);
  const bool is_open = has_opened && request.outcome == fate::waiting;
  const bool is_wrong = has_wrong_piece(what, request);
  const auto comments =
      static_cast<std::size_t>(std::ranges::count(request.pieces, piece::comment, &heard_piece::what));
  note(seen, "an event stream", has_opened && !what.has_tokens());
  note(seen, "a model's stream", has_opened && what.has_tokens());
  note(seen, "a scenario's stream", has_opened && what.by_scenario);
  note(seen, "a stream over HTTP/2", has_opened && what.plan.http2);
  note(seen, "a stream that ended", has_opened && request.outcome == fate::answered);
  note(seen, "a stream open at the end", is_open);
  note(seen, "a stream of only pings", is_open && comments > 1 && comments + 1 == request.pieces.size());
  note(seen, "a stream that was cut", has_opened && request.outcome == fate::read_error && !is_wrong);
  note(seen, "a stream that met an expectation", what.expects_value && request.has(piece::right_value));
  note(seen, "a stream that has yet to", is_open && what.expects_value && !request.has(piece::right_value));
  note(seen, "a stream with a wrong event", is_wrong);
  note(seen, "a stream after a redirect", has_opened && !request.earlier_hops.empty());
  note(seen, "a stream from the warm-up", request.joined_as_stream != never);
}

void note_flow(features& seen, const trial& what, const request_history& request) {
  const bool was_answered = what.by_flow && request.outcome == fate::answered;
  note(seen, "a flow under a rate", what.by_flow && request.due != never);
  note(seen, "a renewal", request.is_repeat);
  note(seen, "a renewal over HTTP/2", request.is_repeat && what.plan.http2);
  note(seen, "a repeat that is refused too", request.is_repeat && request.status == 401);
  note(seen, "a missed capture",
       was_answered && request.status == 200 && request.step != "/read" && !request.has_value);
}

void note_thread(features& seen, const trial& what, const history& past) {
  const bool has_backlog = !past.backlog.empty();
  note(seen, "a drain", past.end > past.end_of_load);
  note(seen, "a backlog of targets", has_backlog && !what.by_scenario && what.speaks() != protocol::echo);
  note(seen, "a backlog of steps", has_backlog && what.by_scenario);
  note(seen, "a backlog of transactions", has_backlog && what.by_scenario && what.scripts.front().has_whole);
  for (const request_history& request : past.requests) {
    note_flow(seen, what, request);
    note(seen, "a warm-up", request.in_warmup);
    note(seen, "a scenario under a rate", what.by_scenario && request.due != never);
    note(seen, "several steps", !request.begins_iteration);
    note(seen, "a mix of scenarios", request.script > 0);
    note(seen, "transactions", !request.transactions.empty());
    if (request.status / 100 == 3 || !request.earlier_hops.empty() || request.number == 0)
      note_redirects(seen, what, request);
    if (!request.pieces.empty() || request.number == 0) note_stream(seen, what, request);
  }
}

features features_of(const trial& what, const books& figures) {
  features seen;
  for (const history& past : figures.histories) note_thread(seen, what, past);
  note(seen, "a scenario's checks", figures.checks.passed + figures.checks.failed > 0);
  note(seen, "an outage", figures.run.outage_s > 0);
  return seen;
}

}  // namespace

coverage::coverage() {
  // An empty request names every feature, so that one which is never reached shows as a zero.
  books blank;
  blank.histories.emplace_back().requests.emplace_back();
  for (const auto& [name, is_there] : features_of({}, blank)) counts_[of_trials][name] = 0;
  for (const metrics::outcome which : metrics::all_outcomes) counts_[of_arrivals][name_of(which)] = 0;
  for (const std::string_view name : metrics::verdict_names) counts_[of_checks][name] = 0;
  for (const std::string_view name : {"passed", "failed"}) counts_[of_implied_checks][name] = 0;
  for (const std::string_view name : {"passed", "failed", "no_response"}) counts_[of_runs][name] = 0;
}

void coverage::add_trial(const trial& what, const books& figures) {
  for (const auto& [name, is_there] : features_of(what, figures))
    counts_[of_trials][name] += is_there ? 1 : 0;
  for (const metrics::outcome which : metrics::all_outcomes)
    counts_[of_arrivals][name_of(which)] += figures.run.outcomes[which];
}

void coverage::add_check(metrics::verdict state, bool is_implied) {
  ++counts_[is_implied ? of_implied_checks : of_checks]
           [metrics::verdict_names.at(static_cast<std::size_t>(state))];
}

void coverage::add_run_verdict(std::string_view name) { ++counts_[of_runs][name]; }

bool coverage::is_complete() const {
  return std::ranges::all_of(counts_, [](const auto& group) {
    return std::ranges::all_of(group.second, [](const auto& each) { return each.second > 0; });
  });
}

std::string coverage::describe() const {
  std::string text;
  for (const auto& [heading, counts] : counts_) {
    text += fmt::format("{}\n", heading);
    for (const auto& [name, count] : counts) text += fmt::format("  {:36}{:10}\n", name, count);
  }
  return text;
}

}  // namespace cowrk::sim
