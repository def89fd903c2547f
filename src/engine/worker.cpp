#include "engine/worker.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "core/frame_pool.hpp"

namespace cowrk::engine {
namespace {

using namespace std::chrono_literals;

constexpr duration sample_period = 100ms;
/// The longest that the start waits for connections. Slower ones join the run when they are ready.
constexpr duration connect_ahead_limit = 1s;
/// A thread that is working, or waiting for a CPU, for this share of the time has none to spare.
constexpr double saturation = 0.9;

}  // namespace

std::int64_t slices_per_interval(const plan& run) {
  return std::chrono::ceil<std::chrono::seconds>(run.interval).count();
}

worker::worker(const engine::plan& run, std::size_t index, const std::vector<route>& routes,
               coordinator& team)
    : plan_(run),
      index_(index),
      part_(partition_of(run.shard).split(index, local_threads(run), local_connections(run))),
      team_(team),
      routes_(routes.begin(), routes.end()) {
  quota_ = run.requests ? part_.share_of(*run.requests) : UINT64_MAX;
  if (run.paced()) pacer_ = std::make_unique<engine::pacer>(run, part_, counted_);
  counted_.totals.threads = 1;
  counted_.totals.connections = part_.share_of(run.connections);
}

void worker::prepare(workload& work) {
  connects_ahead_ = work.connects_ahead(plan_) && plan_.connect_rate == 0;
  if (std::any_of(routes_.begin(), routes_.end(), [](const route& way) { return way.url.secure(); })) tls();
  load_ = work.prepare(*this);
}

net::tls_context& worker::tls() {
  if (!tls_) tls_ = std::make_unique<net::tls_context>(plan_.network.tls);
  return *tls_;
}

std::size_t worker::route_to(const net::url& url) {
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    if (routes_[i].url.origin() == url.origin()) return i;
  }
  route way = resolve_route(plan_, url);
  // Trying blocks the thread, so it is done only where there is a choice to make.
  if (way.addresses.size() > 1) keep_reachable(plan_, way);
  routes_.push_back(std::move(way));
  return routes_.size() - 1;
}

void worker::run() noexcept {
  try {
    pin_thread(plan_.pin, index_);
    const std::unique_ptr<io::executor> loop = io::make_executor(plan_.executor);
    loop_ = loop.get();
    std::deque<connection> connections;
    for (std::uint64_t i = 0; i < counted_.totals.connections; ++i) {
      connection& line = connections.emplace_back(*this);
      for (std::uint64_t stream = 0; stream < plan_.streams; ++stream) {
        loop->spawn(live(line, part_.at(i), part_.at(i) * plan_.streams + stream));
        ++users_connecting_;
      }
    }
    loop->spawn(supervise());
    loop->run();
  } catch (const std::exception& problem) {
    team_.stop(problem.what());
  }
  loop_ = nullptr;
  team_.leave(index_);
}

task<> worker::live(connection& line, std::uint64_t connection_id, std::uint64_t user_id) {
  try {
    // Ahead of the clock, so that the first requests are not late by a connect and a handshake.
    const std::size_t routes_ahead = connects_ahead_ && quota_ > 0 ? routes_.size() : 0;
    for (std::size_t i = 0; i < routes_ahead; ++i) co_await line.to(i).open(no_step);
    if (--users_connecting_ == 0) wake_supervisor_.notify_all();
    if (!started_) co_await start_signal_.wait(*loop_);
    // Under a rate, a thread without a connection would make its arrivals wait.
    if (plan_.connect_rate > 0 && !(pacer_ && connection_id == part_.offset)) {
      co_await loop_->sleep_until(origin_ +
                                  from_seconds(static_cast<double>(connection_id) / plan_.connect_rate));
    }
    co_await load_->run_user(line, user_id);
  } catch (const std::exception& problem) {
    abort(*problem.what() != '\0' ? problem.what() : "an exception without a message was thrown");
  } catch (...) {
    abort("something that is not a std::exception was thrown");
  }
}

task<> worker::supervise() {
  if (users_connecting_ > 0) co_await wake_supervisor_.wait(*loop_, clock::now() + connect_ahead_limit);
  // The frames that connecting used would otherwise lie idle for the whole run.
  trim_frame_pool();
  start(team_.await_start());

  while (tick(clock::now())) {
    const time_point next_tick = usage_at_start_ ? std::min({sampled_at_ + sample_period, slice_end(), end_})
                                                 : std::min(clock::now() + sample_period, counting_from_);
    co_await wake_supervisor_.wait(*loop_, is_idle() ? std::min(next_tick, earliest_end_) : next_tick);
  }
  freeze();
  if (plan_.drain && open_flights_ > 0 && !team_.stopped()) {
    co_await wake_supervisor_.wait(*loop_, clock::now() + plan_.timeout);
  }
  loop_->stop();
}

void worker::start(time_point origin) {
  started_ = true;
  origin_ = progress_at_ = origin;
  counting_from_ = sampled_at_ = origin + plan_.warmup;
  if (plan_.length) end_ = counting_from_ + *plan_.length;
  if (pacer_) pacer_->start(origin);
  // Ending with the last response would put n requests into n - 1 gaps, and overstate the rate.
  if (pacer_ && plan_.requests && !plan_.poisson && load_->paces_requests())
    earliest_end_ = std::min(pacer_->end_of(*plan_.requests), end_);
  start_signal_.notify_all();
}

/// The thread's housekeeping. Returns false when its part of the run is over.
bool worker::tick(time_point now) {
  if (!usage_at_start_ && now >= counting_from_) {
    usage_at_start_ = thread_usage::now();
    polling_at_start_ = loop_->idle_polling();
  }
  if (!frozen_) count_stuck_warmup(now);
  if (frozen_ || now >= end_ || team_.stopped() || (is_idle() && now >= earliest_end_)) return false;
  if (pacer_) pacer_->count_overdue(now, quota_);
  if (now >= sampled_at_ + sample_period) sample_rate(now);
  while (slice_end() <= now) publish_slice(slice_end());
  return !is_stuck(now);
}

void worker::count_stuck_warmup(time_point now) {
  if (warmup_is_settled_ || now < counting_from_) return;
  for (list_link* link = flights_.next(); link != &flights_; link = link->next())
    quota_ -=
        std::min<std::uint64_t>(quota_, static_cast<flight*>(link)->count_if_stuck(counting_from_, now));
  warmup_is_settled_ = plan_.warmup == duration::zero() || now >= counting_from_ + plan_.timeout;
}

/// A run that only -n ends would wait for ever on a server that has stopped answering.
bool worker::is_stuck(time_point now) {
  if (plan_.length) return false;
  const metrics::request_counts& requests = counted_.totals.requests;
  const std::uint64_t progress = requests.responses + requests.failed;
  const std::uint64_t attempts = counted_.totals.iterations + counted_.totals.errors.connect;
  const bool progressed = std::exchange(progress_, progress) != progress;
  if (progressed) attempts_at_progress_ = attempts;
  // A scenario can also go round and round without ever sending.
  const bool futile = attempts - attempts_at_progress_ > 50 * counted_.totals.connections;
  const bool waiting = futile || open_flights_ > 0 || (pacer_ && quota_ > 0 && pacer_->next_due() < now);
  if (progressed || !waiting || now < counting_from_) progress_at_ = now;
  const duration patience = std::max<duration>(10s, 2 * plan_.timeout);
  if (now - progress_at_ < patience) return false;
  counted_.totals.warnings.push_back(
      fmt::format("gave up before all {} requests were answered: nothing came for {:g}s; set -d or --timeout "
                  "to wait longer",
                  plan_.requests.value_or(0), to_seconds(patience)));
  return true;
}

void worker::sample_rate(time_point now) {
  const std::uint64_t responses = counted_.totals.requests.responses;
  const auto gained = static_cast<double>(responses - std::exchange(sampled_responses_, responses));
  const double rate = gained / to_seconds(now - std::exchange(sampled_at_, now));
  counted_.totals.thread_rate.record(static_cast<std::uint64_t>(std::llround(rate)));
}

time_point worker::slice_end() const {
  const std::int64_t per_interval = slices_per_interval(plan_);
  const std::int64_t nth = slices_cut_ + 1;
  return counting_from_ + plan_.interval * (nth / per_interval) +
         plan_.interval / per_interval * (nth % per_interval);
}

void worker::publish_slice(time_point end) {
  const double end_s = to_seconds(end - counting_from_);
  team_.publish(index_, counted_.cut_slice(std::exchange(sliced_until_s_, end_s), end_s));
  ++slices_cut_;
}

void worker::freeze() {
  if (frozen_) return;
  if (started_) {
    const time_point now = clock::now();
    const time_point end = std::max(now, counting_from_);
    for (list_link* link = flights_.next(); link != &flights_; link = link->next())
      static_cast<flight*>(link)->settle(now);
    if (pacer_) pacer_->settle(now, quota_);
    if (end - sampled_at_ > (counted_.totals.thread_rate.count() > 0 ? sample_period / 2 : duration::zero()))
      sample_rate(end);
    while (slice_end() < std::min(end, end_)) publish_slice(slice_end());
    publish_slice(end);
    counted_.totals.duration_s = to_seconds(end - counting_from_);
    counted_.totals.workers.push_back(health(end - counting_from_));
  }
  frozen_ = true;
  quota_ = 0;
}

metrics::generator_health worker::health(duration elapsed) const {
  metrics::generator_health seen{.name = fmt::format("thread {}", index_),
                                 .lag_p99_us = counted_.totals.lag.percentile(99)};
  if (!usage_at_start_ || elapsed <= duration::zero()) return seen;
  const thread_usage usage = thread_usage::now();
  const duration running = usage.running - usage_at_start_->running;
  const duration waiting = usage.waiting_for_cpu - usage_at_start_->waiting_for_cpu;
  const duration polling = loop_->idle_polling() - polling_at_start_;
  seen.cpu = std::min(1.0, to_seconds(running) / to_seconds(elapsed));
  seen.busy = std::clamp(to_seconds(running + waiting - polling) / to_seconds(elapsed), 0.0, 1.0);
  // A moment's work says nothing about capacity.
  seen.saturated = seen.busy >= saturation && elapsed >= 2 * sample_period;
  return seen;
}

void worker::stop() {
  freeze();
  if (loop_ != nullptr) loop_->stop();
}

void worker::abort(const std::string& reason) {
  team_.stop(reason);
  stop();
}

metrics::run_result worker::take_result() {
  metrics::run_result result = counted_.take_result();
  load_->complete(result);
  return result;
}

}  // namespace cowrk::engine
