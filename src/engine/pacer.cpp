#include "engine/pacer.hpp"

#include <cmath>

namespace cowrk::engine {

using client::ticket;
using metrics::no_step;

namespace {

std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

}  // namespace

pacer::pacer(const plan& run, partition part, metrics::recorder& counted)
    : rates_(run),
      next_(rates_, part, run.poisson, run.seed),
      overdue_(next_),
      recorder_(counted),
      warmup_(run.warmup),
      timeout_(run.timeout) {}

time_point pacer::time_point_of(double seconds) const {
  return std::isinf(seconds) ? never : start_ + from_seconds(seconds);
}

void pacer::start(time_point now) {
  start_ = now;
  counting_from_ = now + warmup_;
  next_due_ = time_point_of(next_.time());
}

task<ticket> pacer::next(io::executor& loop, const client::ledger& ledger) {
  const time_point free_since = loop.now();
  // Sending the warm-up's backlog would delay the requests that count.
  if (next_due_ < counting_from_ && counting_from_ <= free_since) {
    next_ = counted_backlog();
    next_due_ = time_point_of(next_.time());
  }
  if (next_due_ <= free_since && ledger.quota() > 0) co_return take(free_since, free_since);

  if (std::exchange(has_leader_, true)) co_await followers_.wait(loop);
  time_point now = loop.now();
  while (now < next_due_) {
    co_await loop.sleep_precisely_until(next_due_);
    now = loop.now();
  }
  has_leader_ = followers_.has_waiters();
  followers_.notify_one();
  co_return ledger.quota() > 0 ? take(free_since, now) : ticket{now, false};
}

ticket pacer::take(time_point free_since, time_point now) {
  COWRK_ASSERT(next_due_ <= now);
  ticket taken{next_due_, next_due_ >= counting_from_};
  if (taken.counted) {
    const duration lag = now - std::max(taken.due, free_since);
    taken.lag_us = to_short_microseconds(lag);
    recorder_.totals.lag.record(to_microseconds(lag));
    if (records_connection_wait)
      recorder_.totals.connection_wait.record(to_microseconds(free_since - taken.due));
  }
  advance(taken);
  return taken;
}

std::size_t pacer::take_more(ticket& first, std::size_t extra) {
  std::size_t taken = 0;
  for (; taken < extra && next_due_ != never && (next_due_ >= counting_from_) == first.counted; ++taken)
    advance(first);
  return taken;
}

void pacer::advance(ticket& taken) {
  if (taken.counted) {
    ++recorder_.totals.due;
    if (next_.index() < overdue_.index()) {
      ++taken.already_timed_out;
      // The tracker takes it over. A scenario's iteration may never get that far.
      --recorder_.totals.hanging;
    }
  }
  next_.advance();
  next_due_ = time_point_of(next_.time());
}

void pacer::pass_arrivals(arrival_cursor& cursor, time_point before, std::uint64_t index_limit) const {
  // Seconds in a double get close; the due times themselves decide.
  cursor.advance_to(to_seconds(before - start_ - std::chrono::microseconds(1)), index_limit);
  while (cursor.index() < index_limit && time_point_of(cursor.time()) < before) cursor.advance();
}

arrival_cursor pacer::counted_backlog() const {
  arrival_cursor backlog = next_;
  pass_arrivals(backlog, counting_from_, UINT64_MAX);
  return backlog;
}

void pacer::count_overdue(time_point now, std::uint64_t limit) {
  if (now - timeout_ < std::max(next_due_, counting_from_)) return;
  const arrival_cursor backlog = counted_backlog();
  if (overdue_.index() < backlog.index()) overdue_ = backlog;
  const std::uint64_t before = overdue_.index();
  pass_arrivals(overdue_, now - timeout_ + duration(1), saturating_sum(backlog.index(), limit));
  recorder_.count_timeouts(no_step, overdue_.index() - before);
}

void pacer::count_backlog(time_point end, std::uint64_t limit, thread_load& load) {
  count_overdue(end, limit);
  arrival_cursor backlog = counted_backlog();
  const std::uint64_t first = backlog.index();

  arrival_cursor last = backlog;
  pass_arrivals(last, end, saturating_sum(first, limit));

  // Neighbours in a huge backlog differ by less than the histogram can show, so they go in together.
  for (const bool overdue : {true, false}) {
    const std::uint64_t stop = overdue ? overdue_.index() : last.index();
    const std::uint64_t group = 1 + (std::max(stop, backlog.index()) - backlog.index()) / 100'000;
    while (backlog.index() < stop && !std::isinf(backlog.time())) {
      const duration waited = end - time_point_of(backlog.time());
      const std::uint64_t from = backlog.index();
      backlog.advance_to(INFINITY, std::min(from + group, stop));
      recorder_.settle_backlog(load.draw_unsent(*this), overdue, end - waited - counting_from_, waited,
                               backlog.index() - from);
    }
  }
  has_fallen_behind_ = backlog.index() - first > 1;
  recorder_.totals.due += backlog.index() - first;
  next_due_ = never;
}

}  // namespace cowrk::engine
