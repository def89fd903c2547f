#pragma once

#include <cowrk/user.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <typeindex>

#include "client/trace.hpp"
#include "engine/worker.hpp"
#include "loop/stream_state.hpp"
#include "text/data_table.hpp"
#include "workloads/numbering.hpp"
#include "workloads/scenario/http_client.hpp"
#include "workloads/scenario/openings.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/scenario/step_names.hpp"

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
  // These are kept for their memory.
  std::string cookie_header;
  std::string spare_head;
  std::string spare_body;
};

/// One more request that `send_all` can have open.
struct side_client {
  side_client(user_state& user, bool shares_connection);

  /// It is not used by one that shares the user's, as all do with HTTP/2.
  client::connection connection;
  http_client http;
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

  /// Opens the tracker on the user's next arrival. Only an iteration's first one has a due time.
  /// `owners` is where the tracker keeps the transactions that are running.
  void open_arrival(client::request_tracker& tracker, const wire::request_batch& batch,
                    std::vector<std::size_t>& owners);
  /// The index of the next row of --data.
  std::size_t deal_row();
  /// Waits for the end of the run. No timeout ends that, since it is not the server that is slow.
  task<> park();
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
  /// If the next request repeats one that got a renewal: since when that has waited.
  time_point repeats_since = never;
  /// Those of the scenario that is running.
  scenarios::openings* openings = nullptr;
  /// The indexes of the transactions that are running, in order.
  std::vector<std::size_t> transactions;
  /// When the run had no more requests to give it.
  time_point parked_at = never;
  /// Whether this iteration has waited for anything, or been answered.
  bool has_waited = false;
  bool is_sending = false;
  /// How often this iteration has asked whether the run goes on.
  std::uint64_t running_calls = 0;
  /// Step timers, and the like on WebSockets.
  std::size_t running_timers = 0;
  /// The last failure of one of the user's streams, for a step timer that is dropped.
  error stream_failure;
  last_exchange last;
  client::connect_backoff backoff;
  client::cookie_jar cookies;
  wire::field_list headers;
  http_client http;
  /// By origin.
  std::map<std::string, std::vector<std::unique_ptr<side_client>>> side_clients;
  std::vector<std::shared_ptr<event_feed>> feeds;
  /// Last, since a scenario's state may hold streams and timers.
  std::map<std::type_index, std::shared_ptr<void>> slots;
};

/// One request without text, which is out from the moment that this is made.
struct timer_state {
  /// `to` is null where only the scenario knows which server it is timing.
  timer_state(user_state& owner, step_id step, const client::route* to = nullptr);
  timer_state(const timer_state&) = delete;
  timer_state& operator=(const timer_state&) = delete;
  ~timer_state() { --user.running_timers; }

  /// Counts the `failure`, or else a response, which is wrong if it has a `miss`.
  void end(error failure, error miss = {});

  user_state& user;
  wire::request_batch batch;
  std::vector<std::size_t> transactions;
  client::request_tracker tracker;
};

inline constexpr const char* two_sends =
    "one user cannot await two sends at once; use send_all for requests that go side by side";

/// The name in a Host header's value.
std::string_view host_name_in(std::string_view authority);

}  // namespace cowrk::detail
