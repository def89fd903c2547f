#pragma once

#include "client/request_tracker.hpp"
#include "engine/schedule.hpp"
#include "engine/workload.hpp"
#include "metrics/recorder.hpp"

namespace cowrk::engine {

/// Hands one thread's arrivals to whichever of its users is free, and accounts for those left over.
class pacer {
 public:
  pacer(const plan& run, partition part, metrics::recorder& counted);
  pacer(const pacer&) = delete;
  pacer& operator=(const pacer&) = delete;
  ~pacer() = default;

  /// False where arrivals go on to wait in queues that record it.
  bool records_connection_wait = true;

  void start(time_point now);

  /// Waits for the next arrival that no other user takes.
  /// If the ledger's quota runs out meanwhile, no arrival is taken, and the ticket is not counted.
  task<client::ticket> next(io::executor& loop, const client::ledger& ledger);
  /// Takes the next arrival, which must be due. The user has been free since `free_since`.
  client::ticket take(time_point free_since, time_point now);
  /// A pipeline uses one arrival for each of its requests. Returns how many of those were left to take
  /// before the end of the warm-up, or of the run.
  std::size_t take_more(client::ticket& first, std::size_t extra);
  /// When the time is over that the schedule gives the whole run's first `count` counted arrivals.
  [[nodiscard]] time_point end_of(std::uint64_t count) const {
    return time_point_of(
        rates_.time_of(rates_.arrivals_before(to_seconds(warmup_)) + static_cast<double>(count)));
  }
  [[nodiscard]] time_point next_due() const { return next_due_; }

  /// Whether the end of the run found more than one arrival waiting.
  [[nodiscard]] bool has_fallen_behind() const { return has_fallen_behind_; }

  /// Counts a timeout for each arrival in the backlog whose deadline has passed. `limit` caps the backlog.
  void count_overdue(time_point now, std::uint64_t limit);
  /// Gives the arrivals in the backlog their outcomes. `load` says what each belongs to.
  void count_backlog(time_point end, std::uint64_t limit, thread_load& load);

 private:
  void advance(client::ticket& taken);
  [[nodiscard]] time_point time_point_of(double seconds) const;
  void pass_arrivals(arrival_cursor& cursor, time_point before, std::uint64_t index_limit) const;
  [[nodiscard]] arrival_cursor counted_backlog() const;

  schedule rates_;
  arrival_cursor next_;
  /// Arrivals before this cursor have been taken, or counted as timeouts.
  arrival_cursor overdue_;
  metrics::recorder& recorder_;
  duration warmup_;
  duration timeout_;
  time_point start_;
  time_point counting_from_;
  time_point next_due_ = never;
  /// One free user sleeps until the next arrival; the others queue behind it.
  bool has_leader_ = false;
  bool has_fallen_behind_ = false;
  io::condition followers_;
};

}  // namespace cowrk::engine
