#pragma once

#include <cowrk/user.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <typeindex>

#include "client/trace.hpp"
#include "engine/worker.hpp"
#include "io/checkpoint.hpp"
#include "loop/stream_state.hpp"
#include "text/data_table.hpp"
#include "workloads/numbering.hpp"
#include "workloads/scenario/http_client.hpp"
#include "workloads/scenario/openings.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/scenario/step_names.hpp"
#include "workloads/scenario/task_lineage.hpp"
#include "workloads/scenario/timer_state.hpp"

// What stands behind the public `user`.
namespace cowrk::detail {

class event_feed;

/// It lives as long as the workload, since a row may be kept from the set-up.
struct data_cursor {
  data_cursor(const data_table* rows, std::string stated, workloads::row_dealer from)
      : table(rows), encoding(std::move(stated)), dealer(std::move(from)) {}

  /// The first column that is asked for may show that the header was taken for a row. Then it is read again.
  mutable std::atomic<const data_table*> table;
  std::string encoding;
  workloads::row_dealer dealer;
  bool has_taken_row = false;
  mutable std::once_flag was_read_again;
  mutable std::shared_ptr<const data_table> read_again;
};

/// The pauses that -n has ended the run in. A check of the last responses may follow them.
struct last_pauses {
  /// Notified once the books are closed.
  io::condition run_ended;
  /// From then on: a pause is waited for if it ends by this time.
  time_point limit;
  time_point latest_end;
};

/// What the users of one thread share.
struct thread_state {
  engine::worker& worker;
  const scenarios::scenario_options& options;
  data_cursor& data;
  scenarios::step_names steps{worker.ledger().counted()};
  /// For cookies. It is slow to tell from an address.
  bool is_home_secure = client::site_of(worker.plan().network, worker.plan().url, {}, {}).secure;
  std::map<std::string, std::size_t, std::less<>> check_indexes;
  /// The run's expectations, with a request's own statuses.
  std::map<std::string, wire::expectations> expectations;
  std::map<std::string, std::shared_ptr<const wire::grpc_method>> methods;
  last_pauses pauses;
  /// The spawned tasks whose exceptions wait for a `join`.
  list_link unjoined;
  /// By step: the one request without text that its timers count as.
  std::vector<std::unique_ptr<const wire::request_batch>> timed_requests;
  // These are kept for their memory.
  std::string cookie_header;
  std::string spare_head;
  std::string spare_body;
  std::vector<std::unique_ptr<timer_state>> spare_timers;
};

/// For a request that goes beside the user's own.
struct side_client {
  explicit side_client(user_state& user);

  /// It is not used with HTTP/2, where all share the user's.
  client::connection connection;
  http_client http;
};

/// A side client to that origin, which nobody else uses while this lives.
class borrowed_client {
 public:
  /// `origin` is empty for the run's own server.
  borrowed_client(user_state& user, std::string origin);
  borrowed_client(const borrowed_client&) = delete;
  borrowed_client& operator=(const borrowed_client&) = delete;
  ~borrowed_client();

  [[nodiscard]] http_client& http() const noexcept { return client_->http; }

 private:
  user_state& user_;
  std::string origin_;
  std::unique_ptr<side_client> client_;
};

/// The first request of an iteration under a rate. Those that follow it before any has ended are as late.
struct departure {
  time_point due = never;
  time_point left_at;
  std::uint64_t turn = 0;
  std::uint32_t lag_us = 0;
};

/// For the message of an exception.
struct last_exchange {
  metrics::step_index step = metrics::no_step;
  /// Zero, and no failure, before the first response.
  int status = 0;
  error failure;
  std::string body_start;
};

struct user_state final : stream_observer {
  user_state(thread_state& shared, client::connection& own_connection, std::uint64_t user_id);

  [[nodiscard]] static user_state& of(user& actor) noexcept { return actor.state_; }

  /// Opens the tracker on the user's next arrival. Only those that open an iteration have a due time.
  /// `owners` is where the tracker keeps the transactions that are running.
  void open_arrival(client::request_tracker& tracker, const wire::request_batch& batch,
                    std::vector<std::size_t>& owners);
  /// The index of the next row of --data.
  std::size_t deal_row();
  /// One of its requests has ended, or opened its stream.
  void note_answer() noexcept {
    departed.due = never;
    counted_in_idle_turn = UINT64_MAX;
    has_answer = true;
    answered_in_idle_turn = thread.worker.loop().idle_turns();
  }
  /// False for a task that an earlier iteration has spawned.
  [[nodiscard]] bool is_in_iteration() const noexcept {
    const spawn_origin* const origin = running_origin();
    return origin == nullptr || origin->iteration == iteration;
  }
  /// Of the iteration, until a request has taken it.
  [[nodiscard]] time_point due_time() const noexcept { return is_in_iteration() ? ticket.due : never; }
  /// Sends while the user's own client is busy.
  task<http::response> send_beside(metrics::step_index step, const http::request& request);
  /// Throws a setup_error, or counts it.
  void on_exception(std::string_view what);

  // In count_end.cpp: what a user does once the run has no requests left to give.

  /// Whether its next request has to `park`.
  [[nodiscard]] bool must_park() { return thread.worker.ledger().quota() == 0 && !may_overrun(); }
  /// Whether that request may go past the count, without being counted.
  bool may_overrun();
  /// Whether a step timer is running, which it must be able to stop.
  bool may_finish_timing();
  /// Waits for the end of the run.
  task<> park();
  /// The rest of a pause that the run has ended in.
  task<> linger_until(time_point until);
  /// Whether the scenario may be reacting to a request that the count has kept from being sent.
  [[nodiscard]] bool may_be_misled() const;
  /// Whether a check or a metric counts now.
  [[nodiscard]] bool judges_now() const;

  /// An iteration's first request counts by its due time, and all else by the clock.
  [[nodiscard]] bool counts_now() const {
    return ticket.due != never ? ticket.counted : thread.worker.context().past_warmup();
  }
  /// Whether that request would go out with such a field.
  [[nodiscard]] bool sends_field(const http::request& request, std::string_view name) const;
  /// Before the user ends: leaves the streams that are still open.
  task<> end_streams();
  [[nodiscard]] metrics::failure_sampler& sampler() const {
    return thread.worker.ledger().counted().failures;
  }

  /// With --debug, prints `text` with `marker` before each line.
  void trace(std::string_view marker, std::string_view text) const {
    if (thread.options.debug) client::print_trace(marker, text);
  }

  std::uint64_t& on_send(std::string_view bytes) override;
  void on_received(std::string_view bytes) override;
  void on_failure(error cause) override;

  thread_state& thread;
  client::connection& connection;
  std::uint64_t id;
  std::uint64_t iteration = 0;
  random_source random;
  client::ticket ticket;
  departure departed;
  /// Of the scenario that is running.
  std::string_view scenario_name;
  /// If the next request repeats one that got a renewal: since when that has waited.
  time_point repeats_since = never;
  /// Those of the scenario that is running.
  scenarios::openings* openings = nullptr;
  running_transactions transactions;
  /// When the run had no more requests to give it.
  time_point parked_at = never;
  /// Whether this iteration has waited for anything, or been answered.
  bool has_waited = false;
  /// Whether `http` is busy.
  bool is_sending = false;
  bool has_spawned = false;
  bool has_parked = false;
  /// Whether the thread waits for it to end a pause, though the books are closed.
  bool lingers = false;
  /// Set once the scenario has looked at the response to a request that was never sent.
  std::shared_ptr<bool> has_read_unsent;
  /// Until when it may send past the count, to end what a step timer times.
  time_point overrun_ends = never;
  /// Whether one of this iteration's requests has ended.
  bool has_answer = false;
  std::uint64_t answered_in_idle_turn = UINT64_MAX;
  /// When its latest counted request left, if none has ended since.
  std::uint64_t counted_in_idle_turn = UINT64_MAX;
  /// How often this iteration has asked whether the run goes on.
  std::uint64_t running_calls = 0;
  /// Step timers, and the like on WebSockets.
  std::size_t running_timers = 0;
  std::size_t step_timers = 0;
  /// The thread keeps it when it has stopped.
  timer_state* latest_timer = nullptr;
  /// The last failure of one of the user's streams, for a step timer that is dropped.
  error stream_failure;
  last_exchange last;
  client::connect_backoff backoff;
  client::cookie_jar cookies;
  wire::field_list headers;
  http_client http;
  /// Those that are not borrowed, by origin.
  std::map<std::string, std::vector<std::unique_ptr<side_client>>> side_clients;
  std::vector<std::shared_ptr<event_feed>> feeds;
  /// Last, since a scenario's state may hold streams and timers.
  std::map<std::type_index, std::shared_ptr<void>> slots;
};

/// The name in a Host header's value.
std::string_view host_name_in(std::string_view authority);

}  // namespace cowrk::detail
