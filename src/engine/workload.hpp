#pragma once

#include <cowrk/task.hpp>

#include <functional>
#include <memory>
#include <vector>

#include "client/channel.hpp"
#include "engine/plan.hpp"

namespace cowrk::engine {

class pacer;
class worker;

/// One thread's side of a workload.
class thread_load {
 public:
  virtual ~thread_load() = default;

  /// Called on the worker's own thread, once it has an executor.
  virtual void on_thread_start() {}
  /// One virtual user's whole life. `id` is unique across threads and shards.
  virtual task<> run_user(client::connection& connection, std::uint64_t id) = 0;
  /// Whether each arrival is one request, and not an iteration of any number of them.
  [[nodiscard]] virtual bool paces_requests() const { return true; }
  /// Once nothing more is sent: what the next arrival from that pacer would have belonged to.
  virtual metrics::arrival_owners draw_unsent(const pacer& /*arrivals*/) { return {}; }
  /// Whether to go on for the `nth` time, counted from zero, if the plan has overtime. All threads must
  /// agree.
  virtual bool wants_overtime(std::size_t /*nth*/) { return false; }
  /// The last request has ended. Lets the users take their responses, before the books are closed.
  virtual task<> deliver_last_responses() { co_return; }
  /// However the run ends, just before they are closed.
  virtual void on_last_count() {}
  /// After `deliver_last_responses`, with the books closed.
  virtual task<> await_last_checks() { co_return; }
  /// Adds to the thread's result what only the workload knows.
  virtual void complete(metrics::run_result& /*result*/) {}
};

/// What a workload adds to the memory that any run takes, in bytes.
struct footprint {
  std::size_t origins = 1;
  /// What is copied for each request that a user has open.
  double per_request = 0;
  /// What `begin` allocates, once.
  double shared = 0;
};

/// What a run sends: fixed requests, targets, flows, a Lua script or C++ scenarios. It can serve several runs
/// in turn.
class workload {
 public:
  virtual ~workload() = default;

  /// Called once, before any run. It may add users, and say what is right.
  virtual void adapt(plan& /*run*/) {}
  /// Called first in each run. Returns the origins that every user needs.
  virtual std::vector<client::route> begin(const plan& run) {
    std::vector<client::route> routes{client::resolve_route(run, run.url)};
    client::keep_reachable(run, routes.front());
    return routes;
  }
  /// Called for each worker in order, on the main thread, before any of them starts.
  virtual std::unique_ptr<thread_load> prepare(worker& owner) = 0;
  /// Called last in each run, to add what only the figures of all threads show.
  virtual void complete(metrics::run_result& /*result*/) {}
  /// Called after the report, with the run's whole result.
  /// If it ends the process, it first gives `before_exit` its exit code, and uses the one that it gets back.
  virtual void conclude(const metrics::run_result& /*result*/,
                        const std::function<int(int)>& /*before_exit*/) {}
  [[nodiscard]] virtual footprint footprint_of(const plan& /*run*/) const { return {}; }
  /// How many requests, or iterations, go once through the targets and the rows that it takes in order.
  [[nodiscard]] virtual std::uint64_t list_length() const { return 0; }
  /// Tells the filter the secrets in its files. That may take a while, so it is called only when needed.
  virtual void teach_secrets() const {}
  /// Whether some of its requests have expectations beside the plan's.
  [[nodiscard]] virtual bool has_own_expectations() const { return false; }

  /// Whether each user should connect before the clock starts.
  [[nodiscard]] virtual bool connects_ahead(const plan& /*run*/) const { return true; }
};

}  // namespace cowrk::engine
