#include "sim/history.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "sim/arrivals.hpp"

namespace cowrk::sim {
namespace {

using namespace std::chrono_literals;

/// How long the client watches a server that may close after every response.
constexpr duration closing_grace = 100ms;
constexpr duration longest_backoff = 64ms;
constexpr duration longest_wait_to_share_a_send = 200us;

/// A request, with what matters only while the journal is replayed.
struct tracked {
  request_history* facts;
  /// The numbers of its batch.
  std::shared_ptr<std::vector<std::uint64_t>> batch;
  /// Since when it has been ready to be sent; `never` while it is out.
  time_point queued_at;
  int connection = -1;
  std::uint64_t stream = 0;
  int times_read = 0;
  /// When a user that asked later got a stream first.
  time_point overtaken_at = never;

  [[nodiscard]] bool is_queued() const { return facts->outcome == fate::waiting && queued_at != never; }
};

struct connection_state {
  std::size_t origin = 0;
  time_point started_at;
  bool established = false;
  /// It was aborted, or the server has said that it ends.
  bool is_done = false;
  /// The requests that are out on it, oldest first.
  std::vector<std::uint64_t> open;
  std::uint64_t served = 0;
  std::uint64_t written = 0;
  time_point idle_since;
  // Of the latest batch on an HTTP/1.1 connection.
  std::uint64_t written_before = 0;
  bool was_idle = false;
  bool heard = false;
  std::uint64_t last_write = 0;
  /// Requests that a close overtook. Only a reset can show that they were not read.
  std::vector<std::uint64_t> in_doubt;
};

struct origin_state {
  enum class reuse : std::uint8_t { unknown, suspected, works };

  reuse reused = reuse::unknown;
  /// Closes that were put down to a server that closes after every response.
  std::uint64_t excused = 0;
  int connecting = 0;
  time_point last_hindered;
  time_point last_failed_connect;
  time_point last_answer;
};

class replayer {
 public:
  replayer(const trial& what, const journal& log, std::size_t thread)
      : trial_(what),
        plan_(what.plan),
        log_(log),
        arrivals_(arrivals_of(what.plan, thread)),
        origins_(what.servers.size()) {
    past_.counting_from = log.counting_from;
    past_.end = log.ended_at;
    for (std::uint64_t i = 0; i < plan_.requests.value_or(0); ++i)
      quota_ += i % plan_.connections % plan_.threads == thread ? 1 : 0;
    if (!plan_.requests) quota_ = UINT64_MAX;
  }

  history run() {
    for (const event& next : log_.events) {
      abort_overdue(next.at);
      now_ = next.at;
      apply(next);
    }
    abort_overdue(past_.end - 1ns);
    now_ = past_.end;
    adopt_warmup();
    for (const auto& [number, each] : requests_) {
      if (each.is_queued()) check_wait(each);
    }
    for (std::size_t i = next_arrival_; i < arrivals_.size() && past_.backlog.size() < quota_; ++i) {
      if (arrivals_[i] >= plan_.warmup && due_of(i) < past_.end) past_.backlog.push_back(due_of(i));
    }
    check_end();
    return std::move(past_);
  }

 private:
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> problem, Args&&... args) const {
    if (!holds)
      fail("at {:.6f} ms, {}", to_seconds(now_ - past_.counting_from) * 1000,
           fmt::format(problem, std::forward<Args>(args)...));
  }

  [[nodiscard]] time_point due_of(std::size_t arrival) const {
    return past_.counting_from - plan_.warmup + arrivals_[arrival];
  }
  [[nodiscard]] bool aborts() const { return plan_.abort_on_timeout || trial_.by_scenario; }

  void apply(const event& next) {
    if (now_ >= past_.counting_from + plan_.timeout) adopt_warmup();
    if (next.what == event_kind::taken) {
      take(next);
    } else if (next.what == event_kind::returned_failed) {
      give_up(requests_.at(next.request), next.value == 1);
    } else {
      apply_to_connection(next);
    }
  }

  /// The warm-up's open requests join the run, and so use up some of -n.
  void adopt_warmup() {
    if (std::exchange(has_adopted_, true)) return;
    for (const request_history& each : past_.requests) {
      if (each.in_warmup && each.ended_at >= std::min(past_.counting_from + plan_.timeout, past_.end) &&
          quota_ > 0)
        --quota_;
    }
  }

  void apply_to_connection(const event& next) {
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

  void take(const event& next) {
    const request_facts& facts = log_.requests.at(taken_++);
    if (next.value > 0) begin_batch(next.value, facts.user);
    // A pipeline may be cut short by the schedule.
    if (left_in_batch_ == 0) return;
    request_history& added = past_.requests.emplace_back(request_history{
        facts, next.request, now_, batch_due_, batch_in_warmup_, next.value > 0, --left_in_batch_ == 0});
    batch_->push_back(next.request);
    require(requests_.emplace(next.request, tracked{&added, batch_, now_}).second,
            "request {} was handed out twice", next.request);
  }

  void begin_batch(std::uint64_t size, std::int64_t user) {
    batch_in_warmup_ = now_ < past_.counting_from;
    left_in_batch_ = size;
    if (plan_.paced()) {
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

  void establish(connection_state& connection) {
    connection.established = true;
    connection.idle_since = now_;
    origin_state& origin = origins_[connection.origin];
    --origin.connecting;
    origin.last_hindered = std::max(origin.last_hindered, now_);
  }

  /// An HTTP/1.1 client sends the next requests of a batch that are left in a row, as far as the connection
  /// may carry it.
  void offer(const event& next) {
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

  void send(tracked& request, int connection, std::uint64_t stream) {
    require(request.is_queued(), "request {} was sent again", request.facts->number);
    require(connections_[connection].origin == request.facts->origin, "request {} went to another origin",
            request.facts->number);
    check_wait(request);
    if (plan_.http2) check_turn(request);
    if (connection_state& own = connections_[connection]; plan_.http2 && own.open.empty()) {
      own.was_idle = true;
      own.heard = false;
      own.written_before = own.written - own.last_write;
    }
    request.queued_at = never;
    request.connection = connection;
    request.stream = stream;
    request.facts->sends.push_back(now_);
    request.facts->first_byte_at = never;
    connections_[connection].open.push_back(request.facts->number);
  }

  void read_at_server(tracked& request) const {
    require(++request.times_read == 1 || request.facts->idempotent,
            "request {} is not idempotent, and was read twice", request.facts->number);
  }

  void end(std::uint64_t number, fate outcome) {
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

  void requeue(std::uint64_t number) {
    tracked& request = requests_.at(number);
    std::erase(connections_[request.connection].open, number);
    request.queued_at = now_;
  }

  void answer(connection_state& connection, const event& next) {
    requests_.at(next.request).facts->status = static_cast<unsigned>(next.value);
    end(next.request, fate::answered);
    origins_[connection.origin].last_answer = now_;
    if (plan_.http2) return;
    if (++connection.served > 1) learn_that_reuse_works(origins_[connection.origin]);
    if (next.what != event_kind::last_answer_read) return;
    connection.is_done = true;
    for (const std::uint64_t number : std::vector(connection.open)) requeue_if_idempotent(number);
  }

  void requeue_if_idempotent(std::uint64_t number) {
    requests_.at(number).facts->idempotent ? requeue(number) : end(number, fate::read_error);
  }

  void learn_that_reuse_works(origin_state& origin) {
    origin.reused = origin_state::reuse::works;
    past_.loose_read_errors.insert(past_.loose_read_errors.end(), std::exchange(origin.excused, 0),
                                   {now_, now_});
  }

  void hang_up(connection_state& connection, const event& next) {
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
      if (closed_first && wrote_nothing) {
        requeue(number);
      } else if (closed_first || may_close_after_each) {
        requeue_if_idempotent(number);
      } else {
        end(number, next.what == event_kind::write_failed ? fate::write_error : fate::read_error);
      }
    }
  }

  void close(connection_state& connection, std::uint64_t acknowledged_before_reset) {
    origin_state& origin = origins_[connection.origin];
    if (!connection.established) {
      --origin.connecting;
      origin.last_hindered = now_ + longest_backoff;
      origin.last_failed_connect = now_;
      past_.failed_connects.push_back({connection.started_at, now_});
    }
    for (const std::uint64_t number : connection.in_doubt) {
      acknowledged_before_reset <= connection.written_before ? requeue(number)
                                                             : requeue_if_idempotent(number);
    }
    require(connection.open.empty(), "a connection was closed with requests out on it");
  }

  /// With --abort-on-timeout, an HTTP/2 stream is given up alone, and an HTTP/1.1 request with all on its
  /// connection.
  void abort_overdue(time_point until) {
    if (!aborts()) return;
    for (auto& [id, connection] : connections_) {
      for (const std::uint64_t number : std::vector(connection.open)) {
        const request_history& request = *requests_.at(number).facts;
        const time_point deadline = std::max(request.sends.front() + plan_.timeout, request.sends.back());
        if (request.outcome != fate::waiting || deadline > until) continue;
        now_ = deadline;
        connection.is_done = true;
        for (const std::uint64_t each : plan_.http2 ? std::vector{number} : std::vector(connection.open))
          end(each, fate::aborted);
      }
    }
  }

  void give_up(const tracked& first, bool by_timeout) {
    for (const std::uint64_t number : *first.batch) {
      tracked& request = requests_.at(number);
      if (!request.is_queued()) continue;
      const bool was_sent = !request.facts->sends.empty();
      if (by_timeout) {
        require(plan_.http2 && now_ - request.queued_at >= plan_.timeout,
                "request {} timed out without waiting for a stream", number);
        request.facts->outcome = was_sent ? fate::aborted : fate::starved;
      } else {
        require(may_give_up(request), "request {} was given up, although its server could be reached",
                number);
        request.facts->outcome = was_sent ? fate::read_error : fate::given_up;
      }
      request.facts->ended_at = now_;
      request.facts->ended_as = ++ended_;
    }
  }

  [[nodiscard]] bool may_give_up(const tracked& request) const {
    const origin_state& origin = origins_[request.facts->origin];
    if (trial_.by_scenario) return origin.last_failed_connect + longest_backoff >= request.queued_at;
    const bool is_silent = now_ - origin.last_answer >= plan_.timeout;
    const bool was_refused = origin.last_failed_connect + longest_backoff >= origin.last_answer;
    const auto has_starved = [&](const request_history& other) {
      return other.outcome == fate::starved && other.ended_at >= origin.last_answer;
    };
    return origins_.size() > 1 && (is_silent || was_refused || request.facts->in_warmup ||
                                   std::any_of(past_.requests.begin(), past_.requests.end(), has_starved));
  }

  // No user starves.

  [[nodiscard]] bool limits_streams(std::size_t origin) const {
    const server_habits& server = trial_.servers[origin];
    return plan_.http2 && (server.stream_limit < plan_.streams || server.new_stream_limit > 0);
  }

  /// A request that is ready waits only for a connection, a stream, or the rest of its batch.
  void check_wait(const tracked& request) const {
    const origin_state& origin = origins_[request.facts->origin];
    const auto is_out = [&](std::uint64_t number) {
      return requests_.at(number).facts->outcome == fate::waiting &&
             requests_.at(number).queued_at == never && requests_.at(number).facts->sends.back() < now_;
    };
    if (origin.connecting > 0 || limits_streams(request.facts->origin) ||
        std::any_of(request.batch->begin(), request.batch->end(), is_out))
      return;
    // With several origins, it may wait for the connections of its own origin, and for no other's.
    const auto is_ahead = [&](const request_history& other) {
      return other.origin == request.facts->origin && other.number != request.facts->number &&
             other.taken_at <= request.facts->taken_at &&
             other.ended_at >= now_ - closing_grace - longest_backoff;
    };
    if (origins_.size() > 1 && std::any_of(past_.requests.begin(), past_.requests.end(), is_ahead)) return;
    duration allowed = origin.reused != origin_state::reuse::unknown ? closing_grace : duration::zero();
    if (plan_.http2) allowed = longest_wait_to_share_a_send;
    require(now_ - std::max(request.queued_at, origin.last_hindered) <= allowed,
            "request {} has waited for no reason", request.facts->number);
  }

  /// The users of an HTTP/2 connection get its streams in the order that they asked.
  void check_turn(tracked& request) {
    require(std::exchange(request.overtaken_at, never) >= now_, "request {} was overtaken",
            request.facts->number);
    if (request.facts->user < 0) return;
    const auto streams = static_cast<std::int64_t>(plan_.streams);
    for (const auto& [user, batch] : latest_batches_) {
      tracked& other = requests_.at(batch->front());
      if (user / streams == request.facts->user / streams && other.is_queued() &&
          other.queued_at + longest_wait_to_share_a_send < request.queued_at)
        other.overtaken_at = std::min(other.overtaken_at, now_);
    }
  }

  /// When the user's latest batch ended; `never` if it has not.
  [[nodiscard]] time_point free_since(std::int64_t user) const {
    time_point last;
    for (const std::uint64_t number : *latest_batches_.at(user))
      last = std::max(last, requests_.at(number).facts->ended_at);
    return last;
  }

  void check_idleness(std::int64_t user) const {
    require(free_since(user) != never, "user {} took a request while it had one open", user);
    require(plan_.paced() || now_ - free_since(user) <= closing_grace, "user {} was idle in a closed loop",
            user);
  }

  void check_end() const {
    for (const auto& [user, batch] : latest_batches_) {
      if (quota_ > 0 && free_since(user) != never) check_idleness(user);
    }
    const time_point planned = plan_.length ? past_.counting_from + *plan_.length : never;
    require(now_ <= planned, "the run went on past its end");
    if (now_ == planned) return;
    time_point last = past_.counting_from;
    time_point last_progress = last;
    for (const request_history& each : past_.requests) {
      last = std::max(last, each.ended_at);
      if (each.ended_at != never && !each.sends.empty() && !each.in_warmup)
        last_progress = std::max(last_progress, each.ended_at);
    }
    const bool has_stalled =
        !plan_.length && now_ - last_progress >= std::max<duration>(10s, 2 * plan_.timeout);
    require(has_stalled || (quota_ == 0 && last != never), "the run ended early");
    require(has_stalled || plan_.paced() || now_ - last <= closing_grace,
            "the run did not end with its last response");
  }

  const trial& trial_;
  const engine::plan& plan_;
  const journal& log_;
  std::vector<duration> arrivals_;
  history past_;
  time_point now_;
  std::map<std::uint64_t, tracked> requests_;
  std::map<int, connection_state> connections_;
  std::vector<origin_state> origins_;
  std::map<std::int64_t, std::shared_ptr<std::vector<std::uint64_t>>> latest_batches_;
  std::uint64_t quota_ = 0;
  bool has_adopted_ = false;
  std::size_t next_arrival_ = 0;
  std::size_t taken_ = 0;
  std::size_t ended_ = 0;
  // The batch that is being taken.
  std::shared_ptr<std::vector<std::uint64_t>> batch_;
  std::uint64_t left_in_batch_ = 0;
  time_point batch_due_ = never;
  bool batch_in_warmup_ = false;
};

}  // namespace

history replay(const trial& what, const journal& log, std::size_t thread) {
  return replayer(what, log, thread).run();
}

}  // namespace cowrk::sim
