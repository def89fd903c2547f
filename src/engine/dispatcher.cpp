#include "engine/dispatcher.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {
namespace {

/// Past this many queued requests, further arrivals stay in the pacer, where a backlog takes no memory.
constexpr std::size_t most_queued = 65536;
/// After this many requests in a row for origins that are out, the others are taken to get none at all.
constexpr std::size_t most_passed_over = 65536;
constexpr error origin_is_out{"origin_is_out"};

}  // namespace

dispatcher::dispatcher(worker& owner, request_loop& source)
    : owner_(owner), source_(source), pools_(owner.routes().size()) {
  for (std::size_t i = 0; i < pools_.size(); ++i) pools_[i].route = &owner.routes()[i];
  if (owner.pacer() != nullptr) owner.pacer()->records_connection_wait = false;
}

task<> dispatcher::run_user(client::connection& connection, std::uint64_t id) {
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    pools_[i].idle.push_back(&connection.to(i));
    serve_queue(pools_[i]);
  }
  const client::ledger& ledger = owner_.ledger();
  while (ledger.quota() > 0) {
    if (!owner_.plan().user_stages.empty()) co_await owner_.wait_until_active(id);
    while (queued_ >= most_queued) co_await some_job_ended_.wait(owner_.loop());
    client::ticket ticket{.counted = owner_.context().past_warmup()};
    if (owner_.pacer() != nullptr) ticket = co_await owner_.pacer()->next(owner_.loop(), ledger);
    if (ledger.quota() == 0) break;

    job& next = new_job();
    const wire::request_batch& batch = source_.next_batch(next.own_batch, 1);
    next.batch = &batch;
    next.tracker.open(next.ticket = ticket, batch, 1);
    pool& origin = pools_[batch.route];
    passed_over_ = is_out(origin) ? passed_over_ + 1 : 0;
    const bool is_under_way = submit(origin, next);
    if (owner_.pacer() != nullptr) {
      // A backlog must not keep the requests that were just handed over from starting.
      if (owner_.pacer()->next_due() <= owner_.loop().woke_at()) co_await owner_.loop().yield();
    } else if (is_under_way) {
      co_await await_job(origin, next);
    } else if (are_all_out()) {
      co_await some_job_ended_.wait(owner_.loop(), owner_.loop().now() + owner_.plan().timeout);
    }
  }
}

dispatcher::job& dispatcher::new_job() {
  if (spare_jobs_.empty()) {
    job& made = jobs_.emplace_back(owner_.context());
    made.sinks = source_.attach_sinks(made.tracker);
    made.tracker.retries_connect = false;
    return made;
  }
  job& reused = *spare_jobs_.back();
  spare_jobs_.pop_back();
  return reused;
}

std::unique_ptr<batch_follower> dispatcher::take_follower() {
  if (spare_followers_.empty()) return source_.make_follower();
  std::unique_ptr<batch_follower> spare = std::move(spare_followers_.back());
  spare_followers_.pop_back();
  return spare;
}

bool dispatcher::is_out(const pool& origin) const {
  return origin.has_failed() ||
         (origin.busy > 0 && owner_.loop().woke_at() - origin.silent_since() >= owner_.plan().timeout);
}

bool dispatcher::are_all_out() const {
  return passed_over_ >= most_passed_over ||
         std::all_of(pools_.begin(), pools_.end(), [&](const pool& origin) { return is_out(origin); });
}

bool dispatcher::submit(pool& origin, job& added) {
  if (!origin.idle.empty()) {
    start(origin, added, false);
    return true;
  }
  origin.queue.push_back(&added);
  ++queued_;
  serve_queue(origin);
  return !origin.queue.empty();
}

task<> dispatcher::await_job(const pool& origin, job& own) {
  // The job may end, and be used again, between the timer and the resumption.
  for (const std::uint64_t use = own.times_ended;
       own.times_ended == use && (!is_out(origin) || are_all_out());) {
    const time_point out_at = origin.silent_since() + owner_.plan().timeout;
    co_await own.ended.wait(owner_.loop(),
                            is_out(origin) ? owner_.loop().now() + owner_.plan().timeout : out_at);
  }
}

void dispatcher::start(pool& origin, job& next, bool has_queued) {
  const time_point now = owner_.loop().woke_at();
  if (origin.busy++ == 0) origin.busy_since = now;
  if (next.ticket.due != never)
    owner_.ledger()
        .recorder(next.ticket.counted)
        .totals.connection_wait.record(has_queued ? to_microseconds(now - next.ticket.due) : 0);
  owner_.loop().spawn(carry_out(shared_from_this(), origin, *origin.idle.front(), next));
  origin.idle.pop_front();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy keeps this alive after the last user has
// ended.
task<> dispatcher::carry_out(std::shared_ptr<dispatcher> /*self*/, pool& origin, client::channel& channel,
                             job& current) {
  bool was_given_up = false;
  try {
    co_await channel.exchange(current.tracker);
    was_given_up = current.tracker.was_given_up();
    if (current.tracker.is_redirected()) {
      current.follower = take_follower();
      co_await current.follower->follow(current.tracker, channel, origin.route->url);
    }
  } catch (const std::exception& problem) {
    owner_.abort(problem.what());
  }
  const time_point now = owner_.loop().woke_at();
  const bool timed_out_in_silence =
      current.tracker.failure() == errors::timeout && now - origin.silent_since() >= owner_.plan().timeout;
  if (was_given_up || timed_out_in_silence) origin.failed_at = now;
  COWRK_ASSERT(origin.busy > 0);
  --origin.busy;
  origin.idle.push_back(&channel);
  end(current);
  some_job_ended_.notify_one();
  serve_queue(origin);
}

void dispatcher::serve_queue(pool& origin) {
  while (!origin.queue.empty() && (!origin.idle.empty() || is_out(origin))) {
    job& next = *origin.queue.front();
    origin.queue.pop_front();
    COWRK_ASSERT(queued_ > 0);
    --queued_;
    // As in the pacer, the warm-up's backlog would delay the requests that count.
    const bool is_stale = next.ticket.due != never &&
                          &next.tracker.recorder() != &owner_.ledger().counted() &&
                          owner_.context().past_warmup();
    if (origin.idle.empty() || is_stale) {
      give_up(next);
    } else {
      start(origin, next, true);
    }
  }
}

void dispatcher::give_up(job& dropped) {
  dropped.tracker.give_up(origin_is_out);
  end(dropped);
  // Under a rate this makes room in the queue. Without one, users would wake each other to be given up in
  // turn.
  if (owner_.pacer() != nullptr) some_job_ended_.notify_one();
}

void dispatcher::end(job& ended) {
  ended.tracker.close();
  if (ended.follower) spare_followers_.push_back(std::move(ended.follower));
  if (ended.tracker.failure()) source_.on_failure(*ended.batch, ended.tracker.failure());
  ++ended.times_ended;
  ended.ended.notify_all();
  spare_jobs_.push_back(&ended);
}

}  // namespace cowrk::engine
