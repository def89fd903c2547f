#include "engine/worker.hpp"

#include "client/stream_meter.hpp"
#include "core/errors.hpp"
#include "core/frame_pool.hpp"
#include "engine/user_ramp.hpp"

namespace cowrk::engine {
namespace {

/// The longest that the start waits for connections. Slower ones join the run when they are ready.
constexpr duration connect_ahead_limit = std::chrono::seconds(1);
/// Keeps the sample's lots unrelated to whatever else is drawn from the seed, such as the targets.
constexpr std::uint64_t lot_key = 0x6c6f7473;

}  // namespace

worker::worker(const engine::plan& run, std::size_t index, const std::vector<client::route>& routes,
               coordinator& coordination)
    : plan_(run),
      index_(index),
      part_(partition_of(run.shard).split(index, local_threads(run), local_connections(run))),
      coordinator_(coordination),
      routes_(run, routes),
      redirect_routes_(run, {}),
      ledger_(run.requests ? part_.share_of(*run.requests) : UINT64_MAX, run.warmup > duration::zero(),
              run.paced() || run.has_own_rates),
      sampler_(run, ledger_, coordination, index),
      stalls_(run.timeout) {
  if (run.paced()) pacer_ = &pacers_.emplace_back(run, part_, ledger_.counted());
  ledger_.counted().all_await = client::first_awaited(run.replies);
  if (run.groups.by != client::grouping::key::none)
    ledger_.counted().groups = std::make_unique<metrics::recorder>();
  ledger_.counted().tail.users = part_.share_of(run.connections) * run.streams;
  ledger_.counted().tail.sample.limit_lots(run.highest_lot);
  ledger_.counted().totals.threads = 1;
  ledger_.counted().totals.connections = part_.share_of(run.connections);
}

void worker::prepare(workload& work) {
  connects_ahead_ = work.connects_ahead(plan_) && plan_.connect_rate == 0 && plan_.user_stages.empty() &&
                    !plan_.tries_once();
  load_ = work.prepare(*this);
}

engine::pacer& worker::add_pacer(double rate, partition part) {
  engine::plan own = plan_;
  own.rate = rate;
  own.stages.clear();
  own.seed += pacers_.size() + 1;
  return pacers_.emplace_back(own, part, ledger_.counted());
}

task<> worker::wait_until_active(std::uint64_t user) const {
  if (const time_point from = active_from(user); from > loop().now()) co_await loop().sleep_until(from);
}

time_point worker::active_from(std::uint64_t user) const {
  if (plan_.user_stages.empty()) return {};
  const std::optional<duration> from =
      next_active(plan_.user_stages, user, loop().now() - ledger_.counting_from());
  return from ? ledger_.counting_from() + *from : never;
}

void worker::run() noexcept {
  try {
    pin_thread(plan_.pin, index_);
    const std::unique_ptr<io::executor> executor = io::make_executor(plan_.executor);
    routes_.prepare(*executor);
    client::context thread{*executor, plan_, ledger_, part_.offset};
    thread.users = ledger_.counted().tail.users;
    thread.connections.number_from(part_.offset + 1, part_.stride);
    thread.shard = plan_.shard;
    thread.lots = random_source(plan_.seed, {part_.offset, lot_key});
    thread.end_run = [this](const std::string& reason) { abort(reason); };
    context_ = &thread;
    if (plan_.http3) {
      thread.quic();
    } else if (routes_.needs_tls()) {
      thread.tls();
    }
    load_->on_thread_start();
    std::deque<client::connection> connections;
    for (std::uint64_t i = 0; i < part_.share_of(plan_.connections); ++i) {
      client::connection& connection = connections.emplace_back(thread, routes_);
      for (std::uint64_t stream = 0; stream < plan_.streams; ++stream) {
        executor->spawn(run_user(connection, part_.at(i), part_.at(i) * plan_.streams + stream));
        ++users_connecting_;
      }
    }
    executor->spawn(supervise());
    executor->run();
  } catch (const std::exception& problem) {
    coordinator_.stop(problem.what());
  }
  context_ = nullptr;
  coordinator_.leave(index_);
}

task<> worker::run_user(client::connection& connection, std::uint64_t connection_id, std::uint64_t user_id) {
  try {
    // Ahead of the clock, so that the first requests are not late by a connect and a handshake.
    const std::size_t routes_ahead = connects_ahead_ && ledger_.quota() > 0 ? routes_.size() : 0;
    for (std::size_t i = 0; i < routes_ahead; ++i) co_await connection.to(i).open(metrics::no_step);
    if (--users_connecting_ == 0) all_connected_.notify_all();
    if (started_at_ == never) co_await start_signal_.wait(loop());
    // Under a rate, a thread without a connection would make its arrivals wait.
    if (plan_.connect_rate > 0 && !(pacer_ != nullptr && connection_id == part_.offset)) {
      co_await loop().sleep_until(started_at_ +
                                  from_seconds(static_cast<double>(connection_id) / plan_.connect_rate));
    }
    if (!plan_.user_stages.empty()) co_await wait_until_active(user_id);
    co_await load_->run_user(connection, user_id);
  } catch (...) {
    abort(std::current_exception());
  }
}

task<> worker::supervise() {
  if (users_connecting_ > 0) co_await all_connected_.wait(loop(), loop().now() + connect_ahead_limit);
  // The frames that connecting used would otherwise lie idle for the whole run.
  trim_frame_pool();
  const time_point agreed_start = coordinator_.await_start(index_, loop());
  if (loop().now() < agreed_start) co_await loop().sleep_until(agreed_start);
  start(agreed_start);

  while (tick(loop().now())) co_await ledger_.finished().wait(loop(), next_tick(loop().now()));
  // Their channels count the replies that are judged now.
  if (context_->decoding.end_waits()) co_await loop().yield();
  const time_point end = loop().now();
  const bool is_finished = ledger_.is_finished() && !ledger_.is_closed() && !coordinator_.stopped();
  if (is_finished) co_await load_->deliver_last_responses();
  load_->on_last_count();
  close_books(end);
  if (is_finished && !is_draining_) co_await load_->await_last_checks();
  if (plan_.lets_server_settle && ledger_.open_batches() > 0 && !coordinator_.stopped())
    co_await ledger_.finished().wait(loop(), loop().now() + plan_.timeout);
  if (plan_.listens_for_surplus) co_await listen_for_surplus();
  loop().stop();
}

task<> worker::listen_for_surplus() {
  if (coordinator_.stopped() || ledger_.counted().totals.may_have_mixed_replies()) co_return;
  context_->surplus.start(*context_);
  while (context_->surplus.is_listening(loop().now()) && !coordinator_.stopped() &&
         !ledger_.counted().totals.may_have_mixed_replies()) {
    co_await loop().sleep_for(std::chrono::milliseconds(20));
    context_->surplus.look();
  }
}

void worker::start(time_point now) {
  COWRK_ASSERT(started_at_ == never);
  started_at_ = now;
  const time_point counting_from = now + plan_.warmup;
  ledger_.count_from(counting_from);
  sampler_.start(counting_from);
  stalls_.start(counting_from);
  if (ledger_.has_warmup()) adoption_ = counting_from + plan_.timeout;
  if (plan_.length) end_ = counting_from + *plan_.length;
  for (engine::pacer& each : pacers_) each.start(now);
  // Ending with the last response would put n requests into n - 1 gaps, and overstate the rate.
  if (pacer_ != nullptr && plan_.requests && !plan_.poisson && !plan_.arrival_times &&
      load_->paces_requests())
    earliest_end_ = std::min(pacer_->end_of(*plan_.requests), end_);
  start_signal_.notify_all();
}

/// The thread's housekeeping. Returns false when its part of the run is over.
bool worker::tick(time_point now) {
  if (ledger_.is_closed()) return false;
  const time_point counting_from = ledger_.counting_from();
  if (!health_.has_started() && now >= counting_from) {
    health_.start(loop(), ledger_.has_warmup(), ledger_.counted().tail.silences);
    if (ledger_.has_warmup()) ledger_.adopt_open_streams(now);
  }
  if (now >= adoption_) {
    ledger_.adopt_open_warmup(now);
    adoption_ = never;
  }
  if (now >= end_ && plan_.length && *plan_.length * (extensions_ + 1) <= plan_.overtime &&
      load_->wants_overtime(extensions_)) {
    ++extensions_;
    end_ += *plan_.length;
  }
  if (now >= end_ && plan_.drain > duration::zero() && !is_draining_) start_drain(now);
  if (now >= end_ || coordinator_.stopped() || (ledger_.is_finished() && now >= earliest_end_)) return false;
  // Only the end shows how much of a backlog of iterations -n has left room for.
  if (!plan_.requests || load_->paces_requests()) {
    for (engine::pacer& each : pacers_) each.count_overdue(now, ledger_.quota());
  }
  // Before a slice is cut, so that the last one has a length, and holds what the end adds.
  if (has_stalled(now)) return false;
  sampler_.sample(now);
  context_->hand_in_log();
  for (client::route_table* table : {&routes_, &redirect_routes_})
    table->follow_names(now, ledger_.counted().totals.warnings);
  return true;
}

/// What is due and unsent stays unsent, and the end moves back for what is in flight.
void worker::start_drain(time_point now) {
  for (engine::pacer& each : pacers_) each.count_backlog(now, ledger_.quota(), *load_);
  stop_after(0);
  is_draining_ = true;
  sampler_.start_drain(now);
  if (!ledger_.is_finished()) end_ += plan_.drain;
}

time_point worker::next_tick(time_point now) const {
  const time_point next = health_.has_started() ? std::min({sampler_.next_due(), adoption_, end_})
                                                : std::min(now + sample_period, ledger_.counting_from());
  return ledger_.is_finished() ? std::min(next, earliest_end_) : next;
}

bool worker::has_stalled(time_point now) {
  if (plan_.length) return false;
  metrics::run_result& totals = ledger_.counted().totals;
  const bool is_waiting =
      ledger_.open_batches() > 0 || (pacer_ != nullptr && ledger_.quota() > 0 && pacer_->next_due() < now);
  if (!stalls_.has_stalled(now, totals, ledger_.progress(), is_waiting)) return false;
  totals.cut_short = "the server stopped answering";
  totals.warnings.push_back(
      fmt::format("gave up before all {} requests were answered: nothing came for {:g}s; set -d or --timeout "
                  "to wait longer",
                  plan_.requests.value_or(0), to_seconds(stalls_.limit())));
  return true;
}

void worker::close_books(time_point now) {
  if (ledger_.is_closed()) return;
  if (started_at_ == never) {
    ledger_.close(never);
    return;
  }
  if (adoption_ != never && now > ledger_.counting_from()) ledger_.adopt_open_warmup(now);
  for (engine::pacer& each : pacers_) {
    if (!is_draining_) each.count_backlog(now, ledger_.quota(), *load_);
  }
  ledger_.close(now);
  context_->hand_in_log(true);

  const time_point end = std::max(now, ledger_.counting_from());
  sampler_.finish(end, end_);
  metrics::run_result& totals = ledger_.counted().totals;
  totals.duration_s = to_seconds(end - ledger_.counting_from());
  totals.workers.push_back(
      {.name = fmt::format("thread {}", index_), .lag_p99_us = totals.lag.percentile(99)});
  health_.read(loop(), end - ledger_.counting_from(), totals);
}

void worker::stop() {
  close_books(context_ != nullptr ? loop().now() : never);
  if (context_ != nullptr) loop().stop();
}

void worker::abort(const std::string& reason) {
  coordinator_.stop(reason);
  stop();
}

void worker::abort(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& problem) {
    abort(*problem.what() != '\0' ? problem.what() : "an exception without a message was thrown");
  } catch (...) {
    abort("something that is not a std::exception was thrown");
  }
}

metrics::run_result worker::take_result() {
  metrics::run_result result = ledger_.counted().take_result();
  // An error has ended the thread before its backlog got outcomes.
  if (!ledger_.is_closed()) result.hanging = 0;
  load_->complete(result);
  return result;
}

}  // namespace cowrk::engine
