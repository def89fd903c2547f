// What the client must and must not do: no user starves, and the run ends when it should.

#include "sim/replayer.hpp"

namespace cowrk::sim {

using namespace std::chrono_literals;

void replayer::read_at_server(tracked& request) const {
  require(++request.times_read == 1 || request.facts->idempotent,
          "request {} is not idempotent, and was read twice", request.facts->number);
}

bool replayer::may_give_up(const tracked& request) const {
  if (request.lost_in_tie_at == now_) return true;
  const origin_state& origin = origins_[request.facts->origin];
  if (trial_.by_scenario || !request.facts->earlier_hops.empty())
    return origin.last_failed_connect + longest_backoff >= request.queued_at;
  const bool is_silent = now_ - origin.last_answer >= plan_.timeout;
  const bool was_refused = origin.last_failed_connect + longest_backoff >= origin.last_answer;
  const auto has_starved = [&](const request_history& other) {
    return other.outcome == fate::starved && other.ended_at >= origin.last_answer;
  };
  return trial_.origins() > 1 && (is_silent || was_refused || request.facts->in_warmup ||
                                  std::any_of(past_.requests.begin(), past_.requests.end(), has_starved));
}

bool replayer::limits_streams(std::size_t origin) const {
  const server_habits& server = trial_.servers[origin];
  return plan_.http2 && (server.stream_limit < plan_.streams || server.new_stream_limit > 0);
}

void replayer::check_wait(const tracked& request) const {
  const origin_state& origin = origins_[request.facts->origin];
  const auto is_out = [&](std::uint64_t number) {
    return requests_.at(number).facts->outcome == fate::waiting && requests_.at(number).queued_at == never &&
           requests_.at(number).facts->sends.back() < now_;
  };
  if (origin.connecting > 0 || limits_streams(request.facts->origin) ||
      std::any_of(request.batch->begin(), request.batch->end(), is_out))
    return;
  // With several origins, it may wait for the connections of its own origin, and for no other's.
  const auto is_ahead = [&](const request_history& other) {
    return other.first_origin == request.facts->origin && other.number != request.facts->number &&
           other.taken_at <= request.facts->taken_at &&
           other.ended_at >= now_ - closing_grace - longest_backoff;
  };
  if (trial_.origins() > 1 && request.facts->earlier_hops.empty() &&
      std::any_of(past_.requests.begin(), past_.requests.end(), is_ahead))
    return;
  duration allowed = origin.reused != origin_state::reuse::unknown ? closing_grace : duration::zero();
  if (plan_.http2) allowed = longest_wait_to_share_a_send;
  require(now_ - std::max(request.queued_at, origin.last_hindered) <= allowed,
          "request {} has waited for no reason", request.facts->number);
}

void replayer::check_turn(tracked& request) {
  require(std::exchange(request.overtaken_at, never) >= now_, "request {} was overtaken",
          request.facts->number);
  if (request.facts->user < 0 || request.facts->origin != request.facts->first_origin) return;
  const auto streams = static_cast<std::int64_t>(plan_.streams);
  for (const auto& [user, batch] : latest_batches_) {
    tracked& other = requests_.at(batch->front());
    if (user / streams == request.facts->user / streams && other.is_queued() &&
        other.facts->origin == request.facts->origin &&
        other.queued_at + longest_wait_to_share_a_send < request.queued_at)
      other.overtaken_at = std::min(other.overtaken_at, now_);
  }
}

time_point replayer::free_since(std::int64_t user) const {
  time_point last;
  for (const std::uint64_t number : *latest_batches_.at(user))
    last = std::max(last, requests_.at(number).facts->ended_at);
  return last;
}

void replayer::check_idleness(std::int64_t user) const {
  require(free_since(user) != never, "user {} took a request while it had one open", user);
  require(plan_.paced() || now_ - free_since(user) <= closing_grace, "user {} was idle in a closed loop",
          user);
}

void replayer::check_end() {
  for (const auto& [user, batch] : latest_batches_) {
    if (quota_ > 0 && free_since(user) != never) check_idleness(user);
  }
  if (now_ >= planned_end()) {
    check_drain();
    return;
  }
  time_point last = past_.counting_from;
  time_point last_progress = last;
  for (const request_history& each : past_.requests) {
    last = std::max(last, each.ended_at);
    if (each.ended_at != never && !each.sends.empty() && !each.in_warmup)
      last_progress = std::max(last_progress, each.ended_at);
  }
  const bool has_stalled =
      !plan_.length && now_ - last_progress >= std::max<duration>(10s, 2 * plan_.timeout);
  past_.has_stalled = has_stalled && (quota_ > 0 || last == never);
  require(has_stalled || (quota_ == 0 && last != never), "the run ended early");
  require(has_stalled || plan_.paced() || now_ - last <= closing_grace,
          "the run did not end with its last response");
}

void replayer::check_drain() const {
  require(now_ - planned_end() <= plan_.drain, "the run went on past its end");
  time_point last = planned_end();
  for (const request_history& each : past_.requests) last = std::max(last, each.ended_at);
  require(last != never || now_ - planned_end() == plan_.drain, "the drain ended with a request open");
  require(last == never || now_ - last <= closing_grace, "the drain did not end with its last response");
}

}  // namespace cowrk::sim
