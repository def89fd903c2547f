#pragma once

#include <deque>
#include <memory>

#include "engine/request_loop.hpp"

namespace cowrk::engine {

/// Runs one thread's requests to several origins so that none waits for another origin's connections.
/// Each origin has a pool of channels and a queue. A user only hands its request to that pool, and in a
/// closed loop waits for it, unless the origin is out.
class dispatcher : public std::enable_shared_from_this<dispatcher> {
 public:
  dispatcher(worker& owner, request_loop& source);

  /// Adds the connection's channels to the pools, and then acts as one user.
  task<> run_user(client::connection& connection, std::uint64_t id);

 private:
  /// One request, from its ticket to its end.
  struct job {
    explicit job(client::context& thread) : tracker(thread) {}

    std::unique_ptr<wire::request_batch> own_batch;
    const wire::request_batch* batch = nullptr;
    std::unique_ptr<client::response_sinks> sinks;
    /// Only from its first redirect to its end.
    std::unique_ptr<batch_follower> follower;
    client::request_tracker tracker;
    client::ticket ticket;
    io::condition ended;
    std::uint64_t times_ended = 0;
  };

  struct pool {
    /// An HTTP/2 channel is in here once for each of its streams.
    std::deque<client::channel*> idle;
    std::deque<job*> queue;
    std::size_t busy = 0;
    const client::route* route = nullptr;
    /// When it was given work after a rest.
    time_point busy_since;
    /// When a request last could not connect, or timed out in silence.
    time_point failed_at;

    [[nodiscard]] time_point silent_since() const { return std::max(busy_since, route->answered_at); }
    [[nodiscard]] bool has_failed() const { return failed_at > route->answered_at; }
  };

  job& new_job();
  std::unique_ptr<batch_follower> take_follower();
  [[nodiscard]] bool is_out(const pool& origin) const;
  [[nodiscard]] bool are_all_out() const;
  /// Returns false if the job has ended already.
  bool submit(pool& origin, job& added);
  task<> await_job(const pool& origin, job& own);
  void start(pool& origin, job& next, bool has_queued);
  task<> carry_out(std::shared_ptr<dispatcher> self, pool& origin, client::channel& channel, job& current);
  void serve_queue(pool& origin);
  void give_up(job& dropped);
  void end(job& ended);

  worker& owner_;
  request_loop& source_;
  std::vector<pool> pools_;
  std::deque<job> jobs_;
  std::vector<job*> spare_jobs_;
  /// A follower has connections of its own, so there must not be one for each job that has ever been queued.
  std::vector<std::unique_ptr<batch_follower>> spare_followers_;
  std::size_t queued_ = 0;
  std::size_t passed_over_ = 0;
  io::condition some_job_ended_;
};

}  // namespace cowrk::engine
