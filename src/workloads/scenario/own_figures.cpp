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
    : user_(owner.counts_now() ? &owner : nullptr),
      index_(index),
      start_(std::min(owner.ticket.due, owner.thread.worker.loop().now()).time_since_epoch()) {}

transaction::transaction(transaction&& other) noexcept
    : user_(std::exchange(other.user_, nullptr)), index_(other.index_), start_(other.start_) {}

transaction& transaction::operator=(transaction&& other) noexcept {
  stop();
  user_ = std::exchange(other.user_, nullptr);
  index_ = other.index_;
  start_ = other.start_;
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
void transaction::stop() noexcept {
  if (user_ == nullptr) return;
  engine::worker& worker = std::exchange(user_, nullptr)->thread.worker;
  metrics::named_samples& all = worker.ledger().counted().transactions;
  const bool was_cut_off = worker.ledger().is_closed();
  const time_point end = was_cut_off ? worker.ledger().closed_at() : worker.loop().now();
  const std::uint64_t took = to_microseconds(end - time_point(start_));
  // As with requests, one that the end of the run cuts off counts if it has already taken unusually long.
  if (!was_cut_off || all.is_unusually_long(index_, took)) all.record(index_, took);
}

void metric::record(double value) {
  if (!(value >= 0 && value <= 1e11) || value != std::floor(value))
    fail("a metric takes whole numbers from 0 to 100 billion, not {}; scale it, or round it", value);
  client::ledger& books = user_->thread.worker.ledger();
  if (user_->counts_now() && !books.is_closed())
    books.counted().own_metrics.record(index_, static_cast<std::uint64_t>(value));
}

}  // namespace cowrk
