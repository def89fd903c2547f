#pragma once

#include <cowrk/user.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <typeindex>

#include "client/trace.hpp"
#include "engine/worker.hpp"
#include "loop/stream_state.hpp"
#include "wire/response_buffer.hpp"
#include "workloads/scenario/cookie_jar.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/scenario/step_names.hpp"
#include "workloads/targets/data_table.hpp"

// What stands behind the public `user`.
namespace cowrk::detail {

struct user_state;

/// It lives as long as the workload, since a row may be kept from the set-up.
struct data_cursor {
  explicit data_cursor(const targets::data_table* rows) : table(rows) {}

  /// The first column that is asked for may show that the header was taken for a row. Then it is read again.
  mutable std::atomic<const targets::data_table*> table;
  std::uint64_t rows_taken = 0;
  mutable std::once_flag was_read_again;
  mutable std::shared_ptr<const targets::data_table> read_again;
};

/// What the users of one thread share.
struct thread_state {
  engine::worker& worker;
  const scenarios::scenario_options& options;
  data_cursor& data;
  scenarios::step_names steps{worker.ledger().counted()};
  std::map<std::string, std::size_t, std::less<>> check_indexes;
  /// The run's expectations, with a request's own statuses.
  std::map<std::string, wire::expectations> expectations;
};

/// Sends a user's requests, one at a time.
class http_client final : private client::response_sinks, private wire::response_buffer {
 public:
  http_client(user_state& user, client::connection& connection);

  /// `is_hop` says that a redirect has led here.
  task<http::response> send(metrics::step_index step, const http::request& request, bool is_hop = false);

  /// Empty for the run's own server.
  [[nodiscard]] static std::string origin_of(const http::request& request, const net::url& home);

 private:
  /// Where a request goes, and whether the -H headers that carry credentials may go along.
  struct destination {
    const net::url* server;
    std::string_view target;
    bool is_home;
    /// What the Host header says, without the port.
    std::string_view host;
  };

  [[nodiscard]] std::string_view host_for(const http::request& request, const destination& to) const;
  void apply_settings(const http::request& request);
  task<> recover(client::channel& channel);
  void write_request(metrics::step_index step, const http::request& request, const destination& to);
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  void on_end() override;
  void absorb(metrics::step_index step, const destination& from, http::response& reply);
  task<http::response> follow(metrics::step_index step, http::request request, unsigned left,
                              http::response reply);
  void count_failure(metrics::step_index step, http::response& reply, error cause);

  user_state& user_;
  client::connection& connection_;
  wire::request_batch batch_;
  client::request_tracker tracker_;
  http::response* reply_ = nullptr;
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

  /// The ticket for the next request. Only an iteration's first one has a due time.
  client::ticket take_ticket();
  /// An iteration's first request counts by its due time, and all else by the clock.
  /// Waits for the end of the run. No timeout ends that, since it is not the server that is slow.
  task<> park();
  [[nodiscard]] bool counts_now() const {
    return ticket.due != never ? ticket.counted : thread.worker.context().past_warmup();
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
  /// Whether this iteration has waited for anything, or been answered.
  /// When the run had no more requests to give it.
  time_point parked_at = never;
  bool has_waited = false;
  bool is_sending = false;
  /// How often this iteration has asked whether the run goes on.
  std::uint64_t running_calls = 0;
  /// The last failure of one of the user's streams, for a step timer that is dropped.
  error stream_failure;
  last_exchange last;
  client::connect_backoff backoff;
  scenarios::cookie_jar cookies;
  wire::field_list headers;
  http_client http;
  /// By origin.
  std::map<std::string, std::vector<std::unique_ptr<side_client>>> side_clients;
  /// Last, since a scenario's state may hold streams and timers.
  std::map<std::type_index, std::shared_ptr<void>> slots;
};

inline constexpr const char* two_sends =
    "one user cannot await two sends at once; use send_all for requests that go side by side";

/// The name in a Host header's value.
std::string_view host_name_in(std::string_view authority);

}  // namespace cowrk::detail
