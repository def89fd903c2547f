#pragma once

#include <cowrk/user.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <typeindex>

#include "client/cookie_jar.hpp"
#include "client/other_origins.hpp"
#include "client/redirect_follower.hpp"
#include "client/trace.hpp"
#include "engine/worker.hpp"
#include "loop/stream_state.hpp"
#include "text/data_table.hpp"
#include "wire/content_decoder.hpp"
#include "wire/response_buffer.hpp"
#include "workloads/numbering.hpp"
#include "workloads/scenario/openings.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/scenario/step_names.hpp"

namespace cowrk::client {
class websocket_connection;
}

// What stands behind the public `user`.
namespace cowrk::detail {

struct user_state;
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
  std::map<std::string, std::size_t, std::less<>> check_indexes;
  /// The run's expectations, with a request's own statuses.
  std::map<std::string, wire::expectations> expectations;
  std::map<std::string, std::shared_ptr<const wire::grpc_method>> methods;
};

/// Gets the parts of a response that is a stream. It is called from inside a parser.
class stream_tap {
 public:
  virtual void on_open(http::response head) = 0;
  virtual error on_event(const wire::event& latest) = 0;
  virtual void on_grpc_status(grpc_status status, std::string_view detail) = 0;

 protected:
  ~stream_tap() = default;
};

/// Sends a user's requests, one at a time.
class http_client final : private client::response_sinks,
                          private wire::response_buffer,
                          private client::redirect_follower {
 public:
  http_client(user_state& user, client::connection& connection);

  task<http::response> send(metrics::step_index step, const http::request& request);

  /// Sends the request that opens a WebSocket, on that connection.
  task<error> upgrade(metrics::step_index step, const http::request& request,
                      client::websocket_connection& socket);
  /// For the requests from now on.
  void read_as(const client::reply_format& format, stream_tap& tap) {
    tracker_.set_format(format);
    tap_ = &tap;
  }

  /// The text that the next request's body was made from.
  void note_source(std::string text) {
    tracker_.also_sent = std::make_shared<const std::string>(std::move(text));
  }

  [[nodiscard]] static http::response response_with(std::string body);
  [[nodiscard]] static bool has_field(const http::request& request, std::string_view name) {
    return wire::find_field(request.headers_, name) != nullptr;
  }
  /// Empty for the run's own server.
  [[nodiscard]] static std::string origin_of(const http::request& request, const net::url& home);

 private:
  /// Where a request goes, and whether the -H headers that carry credentials may go along.
  struct destination {
    const net::url* server;
    std::string_view target;
    bool is_home;
    /// What the Host header says, without the port.
    std::string host;
    /// A redirect has taken the body away, so no header may describe one.
    bool has_lost_body = false;
    /// A redirect has led away from the origin that the scenario named.
    bool has_strayed = false;
  };

  /// `elsewhere` holds the URL if it is not the run's.
  [[nodiscard]] destination locate(const http::request& request, std::unique_ptr<net::url>& elsewhere,
                                   bool is_websocket) const;
  /// Opens the tracker on the request, as an arrival.
  void begin(metrics::step_index step, const http::request& request, destination& to);
  /// Gives the tracker's request up, since there is no route to its server.
  io::waiter give_up(error cause);
  /// Sends the tracker's request to a server that is not the run's, or gives it up.
  task<> exchange_elsewhere(client::visit_reason reason);
  task<error> open_socket(client::websocket_connection& socket, const std::shared_ptr<client::route>& to);
  client::channel& home_channel();
  [[nodiscard]] client::cookie_site site_of(const destination& place) const;
  void store_cookies(std::string_view fields, const destination& from);
  [[nodiscard]] bool is_grpc() const { return tracker_.replies() == client::reply_kind::grpc; }
  [[nodiscard]] std::string_view host_for(const http::request& request, const destination& to) const;
  void apply_settings(const http::request& request);
  /// For a request that is cancelled.
  task<> recover();
  void write_request(wire::request_batch& batch, metrics::step_index step, const http::request& request,
                     const destination& to);
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  bool decode_body(std::size_t& allowance) override;
  error on_body_end() override;
  void on_end() override;
  bool on_stream_start() override;
  error on_event(const wire::event& latest) override { return tap_->on_event(latest); }
  void on_grpc_status(grpc_status code, std::string_view detail) override {
    if (tap_ != nullptr) tap_->on_grpc_status(code, detail);
  }
  /// Takes in what one request of the arrival got.
  void absorb();

  [[nodiscard]] net::url address_of(const client::request_tracker& tracker) const override;
  const wire::request_batch& write_hop(const client::request_tracker& tracker, const hop& next) override;
  task<> send_hop(client::request_tracker& tracker, const hop& next) override;

  /// The request that the latest redirect has led to.
  struct detour {
    http::request request;
    net::url place;
    destination to;
    std::unique_ptr<net::url> elsewhere;
    wire::request_batch batch;
  };

  user_state& user_;
  client::connection& connection_;
  wire::request_batch batch_;
  std::vector<std::size_t> transactions_;
  std::unique_ptr<detour> detour_;
  client::request_tracker tracker_;
  // Of the request that is out.
  const http::request* request_ = nullptr;
  const destination* destination_ = nullptr;
  client::channel* channel_ = nullptr;
  /// Keeps that channel open, if it leads to another server than the run's.
  client::other_origins::visit visit_;
  http::response* reply_ = nullptr;
  /// Whether `body` has been through its content codings, and what went wrong then.
  std::optional<error> decoding_;
  /// Set while it is going through them.
  std::unique_ptr<wire::whole_decoder> decoder_;
  stream_tap* tap_ = nullptr;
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

  /// Opens the tracker on the user's next arrival. Only an iteration's first one has a due time.
  /// `owners` is where the tracker keeps the transactions that are running.
  void open_arrival(client::request_tracker& tracker, const wire::request_batch& batch,
                    std::vector<std::size_t>& owners);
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
  /// With --debug, prints `text` with `marker` before each line.
  [[nodiscard]] metrics::failure_sampler& sampler() const {
    return thread.worker.ledger().counted().failures;
  }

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
  timer_state(user_state& owner, step_id step);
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
