#include "engine/run.hpp"

#include <thread>

#include "client/public_suffixes.hpp"
#include "core/errors.hpp"
#include "engine/limits.hpp"
#include "engine/slice_joiner.hpp"
#include "engine/worker.hpp"
#include "metrics/run_end.hpp"

namespace cowrk::engine {
namespace {

using namespace std::chrono_literals;
using metrics::slice;

/// Runs `action`, and turns an exception into the run's failure.
template <class Action>
void guarded(coordinator& coordination, Action action) {
  try {
    action();
  } catch (const std::exception& problem) {
    coordination.stop(problem.what());
  }
}

void follow(coordinator& coordination, run_observer& observer, duration warmup, slice_joiner& intervals,
            metrics::run_result& result) {
  const stopwatch since_start;
  bool is_warm = warmup == duration::zero();
  for (bool running = true; running;) {
    std::deque<slice> slices;
    running = coordination.collect(
        is_warm ? 100ms : std::min<duration>(100ms, warmup - since_start.elapsed()), slices);
    if (!is_warm && (since_start.elapsed() >= warmup || !slices.empty())) {
      is_warm = true;
      guarded(coordination, [&] { observer.take_server_use(); });
    }
    for (slice& latest : slices) {
      guarded(coordination, [&] {
        latest.server = observer.take_server_use();
        result.server.merge(latest.server);
        intervals.add(latest);
      });
    }
    guarded(coordination, [&] {
      observer.on_tick(since_start.elapsed());
      if (!running || !observer.wants_stop()) return;
      result.interrupted = true;
      coordination.stop();
    });
  }
}

void describe(const plan& what, metrics::run_result& result) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto wall_clock = std::chrono::system_clock::now().time_since_epoch();
  result.origin = {
      COWRK_VERSION, kernel_release(), cpu_model(), host.data(), {}, to_seconds(wall_clock + what.warmup)};
  result.url = what.shown_url;
  result.executor = io::name_of(what.executor.kind);
  result.grouped_by = what.groups.title;
  result.shard = what.shard;
  result.paced = what.paced() || what.has_own_rates;
  result.seed = what.seed;
  const auto is_ramp = [](const stage& each) { return each.length > duration::zero(); };
  result.facts = {.has_closed_loop = !result.paced || what.has_own_closed_loops,
                  .has_warmup = what.warmup > duration::zero(),
                  .has_expectations = what.expected.any(),
                  .reads_events = what.replies.are == client::reply_kind::events && !what.receives_only,
                  .reads_tokens = what.replies.are == client::reply_kind::model_events,
                  .has_goodput = what.goodput.has_value(),
                  .has_kernel_timestamps = what.executor.kernel_timestamps,
                  .has_stages = !what.stages.empty() || std::ranges::any_of(what.user_stages, is_ramp),
                  .reads_server_timing = what.reads_server_timing};
}

void apply_wrk_correction(metrics::run_result& result) {
  result.wrk_corrected = true;
  const std::uint64_t per_connection = result.requests.responses / result.connections;
  if (per_connection == 0) return;
  result.latency =
      result.latency.with_wrk_correction(to_microseconds(from_seconds(result.duration_s)) / per_connection);
}

}  // namespace

run_outcome run(const plan& what, workload& work, run_observer& observer) {
  require_descriptors(what, 1);
  if (what.redirect_cookies) client::load_public_suffixes();
  const std::vector<client::route> routes = work.begin(what);
  require_descriptors(what, routes.size());

  coordinator coordination(local_threads(what));
  std::deque<worker> workers;
  for (std::size_t i = 0; i < local_threads(what); ++i)
    workers.emplace_back(what, i, routes, coordination).prepare(work);

  std::vector<std::jthread> threads;
  for (worker& each : workers) {
    try {
      threads.emplace_back([&each] { each.run(); });
    } catch (const std::system_error& problem) {
      coordination.stop(
          fmt::format("--threads: cannot start thread {}: {}; use fewer", each.index() + 1, problem.what()));
      coordination.leave(each.index());
    }
  }
  coordination.await_workers();
  if (!coordination.stopped()) guarded(coordination, [&] { observer.before_start(what); });
  if (coordination.stopped()) {
    coordination.start();
    threads.clear();
    throw setup_error(coordination.failure());
  }

  run_outcome outcome;
  describe(what, outcome.result);
  outcome.result.facts.has_expectations |= work.has_own_expectations();
  if (what.warmup == duration::zero()) guarded(coordination, [&] { observer.take_server_use(); });
  coordination.start(observer.earliest_start());
  slice_joiner intervals(what, observer);
  follow(coordination, observer, what.warmup, intervals, outcome.result);
  threads.clear();

  std::vector<metrics::recorder*> recorders;
  recorders.reserve(workers.size());
  for (worker& each : workers) recorders.push_back(&each.ledger().counted());
  const metrics::run_end end = metrics::judge_run_end(recorders);
  guarded(coordination, [&] { intervals.finish(end.long_waits); });
  outcome.result.outage_s = to_seconds(end.outage);
  for (worker& each : workers) outcome.result.merge(each.take_result());
  const std::vector<metrics::step> whole_transactions = outcome.result.transactions;
  for (const metrics::recorder* each : recorders)
    each->transactions.add_long_parts(outcome.result.transactions, whole_transactions);
  intervals.complete(outcome.result);
  work.complete(outcome.result);
  if (what.wrk_correction) apply_wrk_correction(outcome.result);
  outcome.failure = coordination.failure();
  // A thread that an error has stopped may not have closed its books.
  COWRK_ASSERT(!outcome.failure.empty() || outcome.result.is_balanced());
  return outcome;
}

}  // namespace cowrk::engine
