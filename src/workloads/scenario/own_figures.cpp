// The public transaction and metric.

#include <cmath>

#include "workloads/scenario/user_state.hpp"

namespace cowrk {
namespace {

std::size_t index_in(metrics::named_samples& own, const metrics::named_samples& others,
                     const detail::user_state& state, std::string_view name) {
  if (const std::optional<std::size_t> known = own.find(name)) return *known;
  if (others.find(name) || state.thread.steps.has(name))
    fail("{} names two of a step, a transaction and a metric; a check could not tell them apart",
         quote(name));
  if (own.size() == scenarios::max_names)
    fail("more than {} such names; keep changing values out of them", own.size());
  return own.add(name);
}

}  // namespace

transaction user::transaction(std::string_view name) {
  metrics::recorder& figures = state_.thread.worker.ledger().counted();
  return {state_, index_in(figures.transactions, figures.own_metrics, state_, name)};
}

metric user::metric(std::string_view name) {
  metrics::recorder& figures = state_.thread.worker.ledger().counted();
  return {state_, index_in(figures.own_metrics, figures.transactions, state_, name)};
}

// Under a rate, one that begins before the iteration's first request is timed from the due time, as that is.
transaction::transaction(detail::user_state& owner, std::size_t index)
    : user_(&owner),
      index_(index),
      serial_(owner.transactions.add(index)),
      start_(std::min(owner.due_time(), owner.thread.worker.loop().now()).time_since_epoch()),
      began_in_warmup_(!owner.counts_now()) {}

void transaction::discard() noexcept {
  if (user_ != nullptr) std::exchange(user_, nullptr)->transactions.remove(serial_);
}

transaction::transaction(transaction&& other) noexcept
    : user_(std::exchange(other.user_, nullptr)),
      index_(other.index_),
      serial_(other.serial_),
      start_(other.start_),
      began_in_warmup_(other.began_in_warmup_) {}

transaction& transaction::operator=(transaction&& other) noexcept {
  stop();
  user_ = std::exchange(other.user_, nullptr);
  index_ = other.index_;
  serial_ = other.serial_;
  start_ = other.start_;
  began_in_warmup_ = other.began_in_warmup_;
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
void transaction::stop() noexcept {
  if (user_ == nullptr) return;
  const detail::user_state& owner = *user_;
  discard();
  client::ledger& books = owner.thread.worker.ledger();
  const time_point cut_off_at = std::min(books.closed_at(), owner.parked_at);
  const time_point from = std::max(time_point(start_), books.counting_from());
  const time_point end = cut_off_at != never ? cut_off_at : owner.thread.worker.loop().now();
  if (end < from) return;
  const std::uint64_t took = to_microseconds(end - from);
  // A part of one would pass for a quick one, but without it a hung one would not show at all.
  const bool is_whole = cut_off_at == never && !began_in_warmup_ && std::uncaught_exceptions() == 0;
  metrics::named_samples& all = books.counted().transactions;
  if (is_whole) {
    all.record(index_, took);
  } else {
    all.keep_part(index_, took);
  }
}

void metric::record(double value) {
  if (!(value >= 0 && value <= 1e11) || value != std::floor(value))
    fail("a metric takes whole numbers from 0 to 100 billion, not {}; scale it, or round it", value);
  if (user_->judges_now())
    user_->thread.worker.ledger().counted().own_metrics.record(index_, static_cast<std::uint64_t>(value));
}

}  // namespace cowrk
