// The life of each arrival: from when it is taken, through its redirects, to its end.

#include "sim/arrivals.hpp"
#include "sim/replayer.hpp"

namespace cowrk::sim {

using namespace std::chrono_literals;

replayer::replayer(const trial& what, const journal& log, std::size_t thread)
    : trial_(what),
      plan_(what.plan),
      log_(log),
      arrivals_(arrivals_of(what.plan, thread)),
      origins_(what.servers.size()) {
  past_.counting_from = log.counting_from;
  past_.end = log.ended_at;
  past_.end_of_load = never;
  milestones_ = {{past_.counting_from + plan_.timeout, &replayer::adopt_warmup}};
  if (what.has_streams()) milestones_.emplace(past_.counting_from, &replayer::adopt_streams);
  if (plan_.drain > 0ns) milestones_.emplace(planned_end(), &replayer::end_load);
  for (std::uint64_t i = 0; i < plan_.requests.value_or(0); ++i)
    quota_ += i % plan_.connections % plan_.threads == thread ? 1 : 0;
  if (!plan_.requests) quota_ = UINT64_MAX;
}

history replayer::run() {
  for (const event& next : log_.events) {
    pass_milestones(next.at);
    abort_overdue(next.at);
    now_ = next.at;
    apply(next);
  }
  pass_milestones(past_.end - 1ns);
  abort_overdue(past_.end - 1ns);
  now_ = past_.end;
  if (plan_.drain > 0ns && now_ == planned_end()) end_load();
  if (trial_.by_scenario && trial_.has_streams() && now_ - plan_.drain < planned_end())
    give_up_last_streams();
  adopt_warmup();
  for (const auto& [number, each] : requests_) {
    if (each.is_queued()) check_wait(each);
  }
  check_end();
  end_load();
  return std::move(past_);
}

void replayer::pass_milestones(time_point until) {
  for (; !milestones_.empty() && milestones_.begin()->first <= until;
       milestones_.erase(milestones_.begin())) {
    abort_overdue(milestones_.begin()->first - 1ns);
    now_ = milestones_.begin()->first;
    (this->*milestones_.begin()->second)();
  }
}

void replayer::end_load() {
  if (past_.end_of_load != never) return;
  past_.end_of_load = now_;
  for (std::size_t i = next_arrival_; i < arrivals_.size() && past_.backlog.size() < quota_; ++i) {
    if (arrivals_[i] >= plan_.warmup && due_of(i) < now_) past_.backlog.push_back(due_of(i));
  }
  quota_ = 0;
}

void replayer::apply(const event& next) {
  if (next.what == event_kind::taken) {
    take(next);
  } else if (next.what == event_kind::returned_failed) {
    give_up(requests_.at(next.request), next.value == 1);
  } else if (next.what == event_kind::checked) {
    if (now_ >= past_.counting_from) ++(next.value == 1 ? past_.checks.passed : past_.checks.failed);
  } else {
    apply_to_connection(next);
  }
}

void replayer::adopt_warmup() {
  if (std::exchange(has_adopted_, true)) return;
  for (const request_history& each : past_.requests) {
    if (each.in_warmup && each.joined_as_stream == never &&
        each.ended_at >= std::min(past_.counting_from + plan_.timeout, past_.end) && quota_ > 0)
      --quota_;
  }
  if (trial_.has_streams()) mark_streams();
}

std::uint64_t replayer::mark_streams() {
  std::uint64_t count = 0;
  for (request_history& each : past_.requests) {
    if (!each.in_warmup || each.outcome != fate::waiting || each.joined_as_stream != never ||
        requests_.at(each.number).is_queued())
      continue;
    each.joined_as_stream = now_;
    ++count;
  }
  return count;
}

void replayer::take(const event& next) {
  const request_facts& facts = log_.requests.at(taken_++);
  // Once the run has no requests left, a scenario's call never returns, and is no arrival.
  if (trial_.by_scenario && quota_ == 0) {
    if (facts.begins_iteration && trial_.has_streams()) note_idle_iteration();
    return;
  }
  last_taken_at_ = now_;
  if (next.value > 0) begin_batch(next.value, facts);
  // A pipeline may be cut short by the schedule.
  if (left_in_batch_ == 0) return;
  request_history& added = past_.requests.emplace_back(request_history{
      facts, next.request, now_, batch_due_, batch_in_warmup_, next.value > 0, --left_in_batch_ == 0});
  added.first_origin = facts.origin;
  if (facts.is_repeat) {
    const auto refused = std::find_if(
        past_.requests.rbegin() + 1, past_.requests.rend(),
        [&](const request_history& each) { return each.user == facts.user && each.step == facts.step; });
    require(refused != past_.requests.rend(), "request {} repeats none", next.request);
    added.repeats_since = std::max(std::min(refused->due, refused->first_sent),
                                   added.in_warmup ? time_point() : past_.counting_from);
  }
  batch_->push_back(next.request);
  require(requests_.emplace(next.request, tracked{&added, batch_, now_}).second,
          "request {} was handed out twice", next.request);
}

void replayer::note_idle_iteration() {
  if (now_ == last_taken_at_ && next_arrival_ < arrivals_.size() && due_of(next_arrival_) <= now_)
    past_.idle_iterations.push_back(now_ - due_of(next_arrival_++));
}

void replayer::begin_batch(std::uint64_t size, const request_facts& first) {
  const std::int64_t user = first.user;
  require(past_.end_of_load == never, "a request was taken in the drain");
  batch_due_ = never;
  batch_in_warmup_ = now_ < past_.counting_from;
  left_in_batch_ = size;
  if (plan_.paced() && first.begins_iteration) {
    // What is left of the warm-up's backlog is dropped when the warm-up ends.
    while (!batch_in_warmup_ && next_arrival_ < arrivals_.size() && arrivals_[next_arrival_] < plan_.warmup)
      ++next_arrival_;
    require(next_arrival_ < arrivals_.size() && due_of(next_arrival_) <= now_,
            "a request was taken before it was due");
    batch_due_ = due_of(next_arrival_);
    batch_in_warmup_ = batch_due_ < past_.counting_from;
    for (left_in_batch_ = 0; left_in_batch_ < size && next_arrival_ < arrivals_.size() &&
                             (due_of(next_arrival_) < past_.counting_from) == batch_in_warmup_;
         ++next_arrival_)
      ++left_in_batch_;
  }
  if (!batch_in_warmup_) {
    require(left_in_batch_ <= quota_, "more requests were taken than -n allows");
    quota_ -= left_in_batch_;
  }
  batch_ = std::make_shared<std::vector<std::uint64_t>>();
  if (user < 0) return;
  if (latest_batches_.contains(user)) check_idleness(user);
  latest_batches_[user] = batch_;
}

void replayer::end(std::uint64_t number, fate outcome) {
  tracked& request = requests_.at(number);
  std::erase(connections_[request.connection].open, number);
  request.facts->outcome = outcome;
  request.facts->ended_at = now_;
  request.facts->ended_as = ++ended_;
  // The rest of its batch could not be sent until now.
  for (const std::uint64_t other : *request.batch) {
    if (requests_.at(other).is_queued()) requests_.at(other).queued_at = now_;
  }
}

void replayer::requeue(std::uint64_t number) {
  tracked& request = requests_.at(number);
  request.facts->has_value = false;
  std::erase(connections_[request.connection].open, number);
  request.queued_at = now_;
}

void replayer::follow(request_history& request, std::uint64_t location) {
  request.is_dead_end = location == nowhere || request.earlier_hops.size() == trial_.most_redirects(request);
  if (request.is_dead_end) return;
  request.earlier_hops.push_back({std::exchange(request.sends, {}), request.status, now_});
  // All but two kinds of redirect turn a POST into a GET.
  request.idempotent = request.idempotent || request.status < 307;
  request.origin = location;
  request.location.reset();
  request.has_value = false;
  request.status = 0;
  request.outcome = fate::waiting;
  request.ended_at = never;
  const auto batch = requests_.at(request.number).batch;
  batch->front() = request.number += next_hop;
  requests_.emplace(request.number, tracked{&request, batch, now_});
}

void replayer::hear(connection_state& connection, const event& next) {
  request_history& request = *requests_.at(next.request).facts;
  if (next.what == event_kind::location_read) {
    request.location = next.value;
    return;
  }
  if (next.what == event_kind::value_read) {
    request.has_value = true;
    return;
  }
  request.pieces.push_back({now_, static_cast<piece>(next.value), ++ended_});
  if (!has_wrong_piece(trial_, request)) return;
  end(next.request, fate::read_error);
  connection.is_done = true;
}

void replayer::abort_overdue(time_point until) {
  if (!aborts()) return;
  for (auto& [id, connection] : connections_) {
    for (const std::uint64_t number : std::vector(connection.open)) {
      const request_history& request = *requests_.at(number).facts;
      const time_point deadline =
          std::max(std::max(request.first_sent, request.heard_at()) + plan_.timeout, request.sends.back());
      if (request.outcome != fate::waiting || deadline > until) continue;
      now_ = deadline;
      connection.is_done = true;
      connection.last_abort = now_;
      for (const std::uint64_t each : plan_.http2 ? std::vector{number} : std::vector(connection.open))
        end(each, fate::aborted);
    }
  }
}

void replayer::give_up(const tracked& first, bool by_timeout) {
  for (const std::uint64_t number : *first.batch) {
    tracked& request = requests_.at(number);
    if (!request.is_queued()) continue;
    const bool was_sent = !request.facts->sends.empty();
    if (by_timeout) {
      require(plan_.http2 && now_ - request.queued_at >= plan_.timeout,
              "request {} timed out without waiting for a stream", number);
      request.facts->outcome = was_sent ? fate::aborted : fate::starved;
    } else {
      require(may_give_up(request), "request {} was given up, although its server could be reached", number);
      request.facts->outcome = was_sent ? fate::read_error : fate::given_up;
    }
    request.facts->ended_at = now_;
    request.facts->ended_as = ++ended_;
  }
}

void replayer::give_up_last_streams() {
  abort_overdue(now_);
  for (const auto& [number, each] : requests_) {
    if (each.is_queued())
      give_up(each, plan_.http2 && origins_[each.facts->origin].last_failed_connect + longest_backoff < now_);
  }
}

bool has_wrong_piece(const trial& what, const request_history& request) {
  return request.has(piece::error) || (what.expects_value && request.has(piece::wrong_value));
}

history replay(const trial& what, const journal& log, std::size_t thread) {
  return replayer(what, log, thread).run();
}

}  // namespace cowrk::sim
