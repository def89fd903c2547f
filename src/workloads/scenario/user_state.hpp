#pragma once

#include <cowrk/user.hpp>

#include <map>

#include "client/trace.hpp"
#include "engine/worker.hpp"
#include "wire/response_buffer.hpp"
#include "workloads/scenario/cookie_jar.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/targets/data_table.hpp"

// What stands behind the public `user`.
namespace cowrk::detail {

struct user_state;

struct data_cursor {
  /// The first column that is asked for may show that the header was taken for a row. Then it is read again.
  mutable const targets::data_table* table = nullptr;
  std::uint64_t rows_taken = 0;
  mutable std::shared_ptr<const targets::data_table> read_again;
};

/// What the users of one thread share.
struct thread_state {
  /// Bounds the memory when names are made from data by mistake.
  static constexpr std::size_t max_names = 1000;

  engine::worker& worker;
  const scenarios::scenario_options& options;
  data_cursor data;
  std::map<std::string, metrics::step_index, std::less<>> steps;
  std::map<std::string, std::size_t, std::less<>> check_indexes;
};

/// Sends one user's requests.
class http_client final : private client::response_sinks, private wire::response_buffer {
 public:
  explicit http_client(user_state& user);

  /// `is_hop` says that a redirect has led here.
  task<http::response> send(metrics::step_index step, const http::request& request, bool is_hop = false);

  scenarios::cookie_jar cookies;

 private:
  /// Where a request goes, and whether the -H headers that carry credentials may go along.
  struct destination {
    const net::url* server;
    std::string_view target;
    bool is_home;
  };

  error prepare(metrics::step_index step, const http::request& request, const destination& to);
  void write_request(metrics::step_index step, const http::request& request, const destination& to);
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  void on_end() override;
  void absorb(metrics::step_index step, const destination& from, http::response& reply);
  task<http::response> follow(metrics::step_index step, http::request request, unsigned left,
                              http::response reply);
  void count_failure(metrics::step_index step, http::response& reply, error cause);

  user_state& user_;
  wire::request_batch batch_;
  client::request_tracker tracker_;
  http::response* reply_ = nullptr;
};

struct user_state {
  user_state(thread_state& shared, client::connection& own_connection, std::uint64_t user_id);

  /// The ticket for the next request. Only an iteration's first one has a due time.
  client::ticket take_ticket();
  [[nodiscard]] bool counts_now() const {
    return thread.worker.pacer() != nullptr ? ticket.counted : thread.worker.context().past_warmup();
  }
  /// With --debug, prints `text` with `marker` before each line.
  void trace(std::string_view marker, std::string_view text) const {
    if (thread.options.debug) client::print_trace(marker, text);
  }

  thread_state& thread;
  client::connection& connection;
  std::uint64_t id;
  std::uint64_t iteration = 0;
  random_source random;
  client::ticket ticket;
  /// Whether this iteration has waited for anything, or been answered.
  bool has_waited = false;
  /// How often this iteration has asked whether the run goes on.
  std::uint64_t running_calls = 0;
  /// The last failure of one of the user's streams, for a step timer that is dropped.
  error stream_failure;
  client::connect_backoff backoff;
  http_client http;
};

struct stream_state {
  explicit stream_state(user_state& owner) : user(owner), socket(owner.thread.worker.loop()) {}

  /// Adds to `buffered`.
  task<error> receive_more(time_point until);
  error failed(error cause);
  std::string take(std::size_t size);
  [[nodiscard]] time_point deadline() const {
    return user.thread.worker.loop().now() + user.thread.worker.plan().timeout;
  }

  user_state& user;
  net::stream socket;
  std::string buffered;
};

}  // namespace cowrk::detail
