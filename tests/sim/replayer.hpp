#pragma once

#include "core/errors.hpp"
#include "sim/history.hpp"

// What `replay` keeps track of while it goes through a journal.
namespace cowrk::sim {

/// How long the client watches a server that may close after every response.
inline constexpr duration closing_grace = std::chrono::milliseconds(100);
inline constexpr duration longest_backoff = std::chrono::milliseconds(64);
inline constexpr duration longest_wait_to_share_a_send = std::chrono::microseconds(200);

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
  /// When the server closed its connection, if that may or may not have been idle before it.
  time_point lost_in_tie_at = never;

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
  time_point last_abort = never;
  /// Its first open request was sent at the instant of an abort, so either may have come first.
  bool is_tied = false;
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
  replayer(const trial& what, const journal& log, std::size_t thread);
  history run();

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
  [[nodiscard]] time_point planned_end() const {
    return plan_.length ? past_.counting_from + *plan_.length : never;
  }
  void adopt_streams() { quota_ -= std::min(quota_, mark_streams()); }

  // In history.cpp.

  void pass_milestones(time_point until);
  /// From now on no request may be taken, and what is due stays unsent.
  void end_load();
  void apply(const event& next);
  /// The warm-up's open requests join the run, and so use up some of -n.
  void adopt_warmup();
  /// Returns how many of the warm-up's streams are out, and have not joined the run before.
  std::uint64_t mark_streams();
  void take(const event& next);
  /// A stream is asked for a moment after its iteration began, so others of that instant may use up -n first.
  void note_idle_iteration();
  void begin_batch(std::uint64_t size, const request_facts& first);
  void end(std::uint64_t number, fate outcome);
  void requeue(std::uint64_t number);
  void follow(request_history& request, std::uint64_t location);
  void hear(connection_state& connection, const event& next);
  /// With --abort-on-timeout, an HTTP/2 stream is given up alone, and an HTTP/1.1 request with all on its
  /// connection.
  void abort_overdue(time_point until);
  void give_up(const tracked& first, bool by_timeout);
  /// A run that ends with its last arrival leaves a scenario no time to say that its stream was given up.
  void give_up_last_streams();

  // In replay_connections.cpp.

  void apply_to_connection(const event& next);
  void establish(connection_state& connection);
  /// An HTTP/1.1 client sends the next requests of a batch that are left in a row, as far as the connection
  /// may carry it.
  void offer(const event& next);
  void send(tracked& request, int connection, std::uint64_t stream);
  void answer(connection_state& connection, const event& next);
  void requeue_if_idempotent(std::uint64_t number);
  void learn_that_reuse_works(origin_state& origin);
  void hang_up(connection_state& connection, const event& next);
  void close(connection_state& connection, std::uint64_t acknowledged_before_reset);

  // In replay_conduct.cpp.

  void read_at_server(tracked& request) const;
  [[nodiscard]] bool may_give_up(const tracked& request) const;
  [[nodiscard]] bool limits_streams(std::size_t origin) const;
  /// A request that is ready waits only for a connection, a stream, or the rest of its batch.
  void check_wait(const tracked& request) const;
  /// The users of an HTTP/2 connection get its streams in the order that they asked.
  void check_turn(tracked& request);
  /// When the user's latest batch ended; `never` if it has not.
  [[nodiscard]] time_point free_since(std::int64_t user) const;
  void check_idleness(std::int64_t user) const;
  void check_end();
  void check_drain() const;

  const trial& trial_;
  const engine::plan& plan_;
  const journal& log_;
  std::vector<duration> arrivals_;
  history past_;
  time_point now_;
  time_point last_taken_at_;
  std::map<std::uint64_t, tracked> requests_;
  std::map<int, connection_state> connections_;
  std::vector<origin_state> origins_;
  std::map<std::int64_t, std::shared_ptr<std::vector<std::uint64_t>>> latest_batches_;
  std::multimap<time_point, void (replayer::*)()> milestones_;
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

}  // namespace cowrk::sim
