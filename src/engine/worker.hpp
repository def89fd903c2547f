#pragma once

#include <memory>

#include "client/channel.hpp"
#include "engine/health_meter.hpp"
#include "engine/pacer.hpp"
#include "engine/sampler.hpp"
#include "engine/stall_watch.hpp"
#include "engine/workload.hpp"

namespace cowrk::engine {

/// Takes one thread through the phases of a run: connecting, the warm-up, the counted time and the drain.
class worker {
 public:
  worker(const engine::plan& run, std::size_t index, const std::vector<client::route>& routes,
         coordinator& coordination);
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker() = default;

  /// On the main thread.
  void prepare(workload& work);
  /// On the worker's own thread. A failure goes to the coordinator.
  void run() noexcept;
  metrics::run_result take_result();

  // For the workloads.

  [[nodiscard]] const engine::plan& plan() const noexcept { return plan_; }
  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] partition part() const noexcept { return part_; }
  /// Null in a closed loop.
  [[nodiscard]] engine::pacer* pacer() const noexcept { return pacer_; }
  client::route_table& routes() noexcept { return routes_; }
  /// To the origins that only the redirects of a `request_loop` lead to.
  client::route_table& redirect_routes() noexcept { return redirect_routes_; }
  client::ledger& ledger() noexcept { return ledger_; }
  /// These two exist only while the thread runs.
  [[nodiscard]] client::context& context() const noexcept { return *context_; }
  [[nodiscard]] io::executor& loop() const noexcept { return context_->loop; }

  /// Whether more may be sent. It reads the clock, for a user that has kept the thread from its timers.
  [[nodiscard]] bool has_time_and_quota() const {
    return ledger_.quota() > 0 && !coordinator_.stopped() && loop().now() < end_;
  }
  /// When --users next lets that user begin something. It is not in the future for one that is active.
  [[nodiscard]] time_point active_from(std::uint64_t user) const;
  task<> wait_until_active(std::uint64_t user) const;
  /// While the workload is prepared: a pacer for a part of the users. `part` is this thread's share of its
  /// arrivals.
  engine::pacer& add_pacer(double rate, partition part);
  /// Suspends a user for the rest of the run.
  task<> park() const { co_await loop().sleep_until(never); }

  /// Ends this thread's part of the run once that many more requests have been sent, and all have ended.
  void stop_after(std::uint64_t requests) noexcept {
    ledger_.limit_quota(requests);
    earliest_end_ = {};
  }
  /// Ends this thread's part of the run at once.
  void stop();
  /// Ends the whole run as a failure.
  void abort(const std::string& reason);
  void abort(const std::exception_ptr& thrown);

 private:
  task<> run_user(client::connection& connection, std::uint64_t connection_id, std::uint64_t user_id);
  task<> supervise();
  task<> listen_for_surplus();
  void start(time_point now);
  void start_drain(time_point now);
  [[nodiscard]] bool tick(time_point now);
  [[nodiscard]] time_point next_tick(time_point now) const;
  [[nodiscard]] bool has_stalled(time_point now);
  void close_books(time_point now);

  const engine::plan& plan_;
  std::size_t index_;
  partition part_;
  coordinator& coordinator_;
  client::route_table routes_;
  client::route_table redirect_routes_;
  client::ledger ledger_;
  sampler sampler_;
  health_meter health_;
  stall_watch stalls_;
  std::deque<engine::pacer> pacers_;
  /// The run's own.
  engine::pacer* pacer_ = nullptr;
  std::unique_ptr<thread_load> load_;
  client::context* context_ = nullptr;

  bool connects_ahead_ = true;
  bool is_draining_ = false;
  unsigned extensions_ = 0;
  std::size_t users_connecting_ = 0;
  io::condition all_connected_;
  io::condition start_signal_;
  /// When the warm-up, or else the counted time, began.
  time_point started_at_ = never;
  /// When what is left of the warm-up joins the run.
  time_point adoption_ = never;
  time_point earliest_end_;
  time_point end_ = never;
};

}  // namespace cowrk::engine
