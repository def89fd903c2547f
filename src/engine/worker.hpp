#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "client/channel.hpp"
#include "core/cpu.hpp"
#include "engine/coordinator.hpp"
#include "engine/pacer.hpp"
#include "engine/workload.hpp"
#include "io/executor.hpp"
#include "wire/response_reader.hpp"

namespace cowrk::engine {

/// Intervals are handed to the main thread in this many slices, so that it hears at least once a second.
std::int64_t slices_per_interval(const plan& run);

/// One thread of a run: its executor, connections, users and statistics.
class worker {
 public:
  worker(const engine::plan& run, std::size_t index, const std::vector<route>& routes, coordinator& team);
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker() = default;

  /// On the main thread.
  void prepare(workload& work);
  /// On the worker's own thread. A failure goes to the coordinator.
  void run() noexcept;
  metrics::run_result take_result();

  // For the users and their channels.

  [[nodiscard]] const engine::plan& plan() const noexcept { return plan_; }
  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] partition part() const noexcept { return part_; }
  [[nodiscard]] io::executor& loop() const noexcept { return *loop_; }
  [[nodiscard]] engine::pacer* pacer() const noexcept { return pacer_.get(); }
  wire::head_cache& last_head() noexcept { return last_head_; }
  net::tls_context& tls();

  route& route_at(std::size_t index) { return routes_[index]; }
  [[nodiscard]] std::size_t route_count() const noexcept { return routes_.size(); }
  /// The index of the route to `url`'s origin. A new origin is resolved here and now.
  std::size_t route_to(const net::url& url);

  /// What is not counted goes to a recorder that nobody reads.
  recorder& records(bool counted) noexcept { return counted && !frozen_ ? counted_ : uncounted_; }
  recorder& records_now() { return records(past_warmup()); }
  [[nodiscard]] bool past_warmup() const {
    return plan_.warmup == duration::zero() || clock::now() >= counting_from_;
  }

  /// How many more requests may be sent. It is zero once the run is over.
  [[nodiscard]] std::uint64_t quota() const noexcept { return quota_; }
  [[nodiscard]] bool is_over() const noexcept { return frozen_; }
  /// Also right for a user that has kept the thread from its timers.
  [[nodiscard]] bool has_time_and_quota() const {
    return quota_ > 0 && !team_.stopped() && clock::now() < end_;
  }
  /// Suspends a user for the rest of the run.
  io::waiter park() { return loop_->sleep_until(never); }

  void flight_opened(flight& trip, std::uint64_t counted_requests) noexcept {
    if (!trip.linked()) flights_.push_back(trip);
    quota_ -= std::min(quota_, counted_requests);
    ++open_flights_;
  }
  void flight_closed() {
    if (--open_flights_ == 0 && quota_ == 0) wake_supervisor_.notify_all();
  }

  /// Ends this thread's part of the run once that many more requests have been sent, and all have ended.
  void limit_quota(std::uint64_t requests) noexcept {
    quota_ = std::min(quota_, requests);
    earliest_end_ = {};
  }
  /// Ends this thread's part of the run at once.
  void stop();
  /// Ends the whole run as a failure.
  void abort(const std::string& reason);

 private:
  task<> live(connection& line, std::uint64_t connection_id, std::uint64_t user_id);
  task<> supervise();
  void start(time_point origin);
  [[nodiscard]] bool tick(time_point now);
  [[nodiscard]] bool is_stuck(time_point now);
  void count_stuck_warmup(time_point now);
  [[nodiscard]] bool is_idle() const noexcept { return quota_ == 0 && open_flights_ == 0; }
  void sample_rate(time_point now);
  [[nodiscard]] time_point slice_end() const;
  void publish_slice(time_point end);
  void freeze();
  [[nodiscard]] metrics::generator_health health(duration elapsed) const;

  const engine::plan& plan_;
  std::uint64_t quota_;
  std::size_t open_flights_ = 0;
  bool frozen_ = false;
  bool started_ = false;
  bool connects_ahead_ = true;
  bool warmup_is_settled_ = false;
  std::size_t index_;
  partition part_;
  coordinator& team_;
  std::deque<route> routes_;
  wire::head_cache last_head_;
  recorder counted_;
  recorder uncounted_;
  std::unique_ptr<engine::pacer> pacer_;
  std::unique_ptr<net::tls_context> tls_;
  std::unique_ptr<thread_load> load_;
  io::executor* loop_ = nullptr;

  list_link flights_;
  std::size_t users_connecting_ = 0;
  io::condition start_signal_;
  io::condition wake_supervisor_;

  time_point origin_ = never;
  time_point counting_from_ = never;
  time_point earliest_end_;
  time_point end_ = never;
  std::int64_t slices_cut_ = 0;
  double sliced_until_s_ = 0;
  time_point sampled_at_;
  std::uint64_t sampled_responses_ = 0;
  time_point progress_at_;
  std::uint64_t progress_ = 0;
  std::uint64_t attempts_at_progress_ = 0;
  std::optional<thread_usage> usage_at_start_;
  duration polling_at_start_{};
};

}  // namespace cowrk::engine
