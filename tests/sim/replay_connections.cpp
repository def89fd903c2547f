// What happens on a connection, and what that means for the requests that are out on it.

#include "sim/replayer.hpp"

namespace cowrk::sim {

using namespace std::chrono_literals;

void replayer::apply_to_connection(const event& next) {
  connection_state& connection = connections_[next.connection];
  const bool is_open = std::count(connection.open.begin(), connection.open.end(), next.request) > 0;
  switch (next.what) {
    case event_kind::connect_started:
      connection = {.origin = next.value, .started_at = now_};
      ++origins_[next.value].connecting;
      break;
    case event_kind::connected:
      past_.connects.push_back({connection.started_at, now_});
      if (!plan_.http2) establish(connection);
      break;
    case event_kind::settings_read: establish(connection); break;
    case event_kind::offered:
      plan_.http2 ? send(requests_.at(next.request), next.connection, next.value) : offer(next);
      break;
    case event_kind::bytes_written:
      connection.written += connection.last_write = next.value;
      past_.bytes_written += next.value;
      break;
    case event_kind::bytes_read:
      connection.heard = true;
      connection.idle_since = now_;
      past_.bytes_read += next.value;
      break;
    case event_kind::first_byte_read:
      if (is_open)
        requests_.at(next.request).facts->first_byte_at =
            std::min(requests_.at(next.request).facts->first_byte_at, now_);
      break;
    case event_kind::location_read:
    case event_kind::value_read:
    case event_kind::piece_read:
      if (is_open) hear(connection, next);
      break;
    case event_kind::answer_read:
    case event_kind::last_answer_read:
      if (is_open) answer(connection, next);
      break;
    case event_kind::refusal_read:
      if (is_open) requeue(next.request);
      break;
    case event_kind::stream_reset_read:
      if (is_open) end(next.request, fate::read_error);
      break;
    case event_kind::goaway_read:
      for (const std::uint64_t number : std::vector(connection.open)) {
        if (requests_.at(number).stream > next.value) requeue(number);
      }
      break;
    case event_kind::end_read:
    case event_kind::reset_read:
    case event_kind::write_failed: hang_up(connection, next); break;
    case event_kind::read_timed_out:
      if (connection.open.empty() && !connection.is_done && !plan_.http2)
        learn_that_reuse_works(origins_[connection.origin]);
      break;
    case event_kind::closed: close(connection, next.value); break;
    default: read_at_server(requests_.at(next.request));
  }
}

void replayer::establish(connection_state& connection) {
  connection.established = true;
  connection.idle_since = now_;
  origin_state& origin = origins_[connection.origin];
  --origin.connecting;
  origin.last_hindered = std::max(origin.last_hindered, now_);
}

void replayer::offer(const event& next) {
  connection_state& connection = connections_[next.connection];
  if (!connection.open.empty()) return;
  connection.was_idle = connection.served > 0 || now_ - connection.idle_since > 1ms;
  connection.heard = false;
  connection.written_before = connection.written;
  for (const std::uint64_t number : *requests_.at(next.request).batch) {
    const bool fits = requests_.at(number).is_queued() &&
                      connection.served + connection.open.size() < plan_.requests_per_connection;
    if (!fits && !connection.open.empty()) break;
    if (fits) send(requests_.at(number), next.connection, 0);
  }
  require(!connection.open.empty() && connection.open.front() == next.request,
          "request {} was sent out of turn, or again", next.request);
}

void replayer::send(tracked& request, int connection, std::uint64_t stream) {
  require(request.is_queued(), "request {} was sent again", request.facts->number);
  require(connections_[connection].origin == request.facts->origin, "request {} went to another origin",
          request.facts->number);
  check_wait(request);
  if (plan_.http2) check_turn(request);
  if (connection_state& own = connections_[connection]; plan_.http2 && own.open.empty()) {
    own.was_idle = true;
    own.is_tied = own.last_abort == now_;
    own.heard = false;
    own.written_before = own.written - own.last_write;
  }
  request.queued_at = never;
  request.connection = connection;
  request.stream = stream;
  request.facts->sends.push_back(now_);
  request.facts->first_sent = std::min(request.facts->first_sent, now_);
  request.facts->first_byte_at = never;
  connections_[connection].open.push_back(request.facts->number);
}

void replayer::answer(connection_state& connection, const event& next) {
  request_history& request = *requests_.at(next.request).facts;
  request.status = static_cast<unsigned>(next.value);
  const bool is_unfinished = trial_.has_tokens() && request.has(piece::head) && !request.has(piece::finish);
  end(next.request, is_unfinished ? fate::read_error : fate::answered);
  if (request.location && trial_.most_redirects(request) > 0) follow(request, *request.location);
  origins_[connection.origin].last_answer = now_;
  if (plan_.http2) return;
  if (++connection.served > 1) learn_that_reuse_works(origins_[connection.origin]);
  if (next.what != event_kind::last_answer_read) return;
  connection.is_done = true;
  for (const std::uint64_t number : std::vector(connection.open)) requeue_if_idempotent(number);
}

void replayer::requeue_if_idempotent(std::uint64_t number) {
  requests_.at(number).facts->idempotent ? requeue(number) : end(number, fate::read_error);
}

void replayer::learn_that_reuse_works(origin_state& origin) {
  origin.reused = origin_state::reuse::works;
  past_.loose_read_errors.insert(past_.loose_read_errors.end(), std::exchange(origin.excused, 0),
                                 {now_, now_});
}

void replayer::hang_up(connection_state& connection, const event& next) {
  origin_state& origin = origins_[connection.origin];
  const bool wrote_nothing = connection.written == connection.written_before;
  // A write that fails in the middle is left to the reader to find.
  if (next.what == event_kind::write_failed && (plan_.http2 || !wrote_nothing)) return;
  if (connection.open.empty()) {
    if (!connection.is_done && now_ - connection.idle_since <= closing_grace && connection.served == 1)
      origin.excused = 0;
    return;
  }
  const bool unheard = connection.was_idle && !connection.heard;
  const bool closed_first =
      unheard &&
      (wrote_nothing || (next.what == event_kind::end_read && next.value <= connection.written_before));
  const bool may_close_after_each =
      !plan_.http2 && unheard && !closed_first && connection.served == 1 &&
      origin.reused != origin_state::reuse::works &&
      now_ - requests_.at(connection.open.front()).facts->sends.back() <= closing_grace;
  if (may_close_after_each) origin.reused = origin_state::reuse::suspected;
  const auto is_idempotent = [&](std::uint64_t number) { return requests_.at(number).facts->idempotent; };
  if (closed_first && !plan_.http2 && !wrote_nothing &&
      !std::all_of(connection.open.begin(), connection.open.end(), is_idempotent)) {
    connection.in_doubt = std::exchange(connection.open, {});
    return;
  }
  for (const std::uint64_t number : std::vector(connection.open)) {
    origin.excused += may_close_after_each && is_idempotent(number) ? 1 : 0;
    if (connection.is_tied) requests_.at(number).lost_in_tie_at = now_;
    if (closed_first && wrote_nothing) {
      requeue(number);
    } else if (closed_first || may_close_after_each) {
      requeue_if_idempotent(number);
    } else {
      end(number, next.what == event_kind::write_failed ? fate::write_error : fate::read_error);
    }
  }
}

void replayer::close(connection_state& connection, std::uint64_t acknowledged_before_reset) {
  origin_state& origin = origins_[connection.origin];
  if (!connection.established) {
    --origin.connecting;
    origin.last_hindered = now_ + longest_backoff;
    origin.last_failed_connect = now_;
    past_.failed_connects.push_back({connection.started_at, now_});
  }
  for (const std::uint64_t number : connection.in_doubt) {
    acknowledged_before_reset <= connection.written_before ? requeue(number) : requeue_if_idempotent(number);
  }
  require(connection.open.empty(), "a connection was closed with requests out on it");
}

}  // namespace cowrk::sim
