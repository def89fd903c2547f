#include "client/request_tracker.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {

using state = request_slot::state;

flight::flight(worker& owner)
    : abort_on_timeout(owner.plan().abort_on_timeout),
      paced_(owner.plan().paced()),
      whole_batch_latency_(owner.plan().batch_latency),
      owner_(owner),
      timeout_(owner.plan().timeout) {}

void flight::open(const ticket& right) {
  recorder_ = &owner_.records(right.counted);
  due_ = right.due;
  failure_ = {};
  for (std::size_t i = 0; i < size(); ++i) {
    batch.slots[i].now = state::queued;
    batch.slots[i].timed_out = i < right.already_timed_out;
  }
  owner_.flight_opened(*this, right.counted ? size() : 0);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
void flight::close() noexcept {
  if (recorder_ == nullptr) return;
  const auto ended = [](const request_slot& slot) { return slot.now == state::ended; };
  if (!std::all_of(batch.slots.begin(), batch.slots.end(), ended)) settle(clock::now());
  recorder_ = nullptr;
  owner_.flight_closed();
}

void flight::settle(time_point end) {
  if (recorder_ == nullptr) return;
  for (request_slot& slot : batch.slots) {
    if (slot.now == state::sent) {
      recorder_->count(slot.step, [](metrics::tally& tally) { ++tally.requests.unfinished; });
      if (end - origin_ >= timeout_) time_out(slot);
      if (slot.timed_out) record_latency(slot, end);
    } else if (slot.now == state::queued && due_ != never) {
      count_unsent(slot, end);
    }
  }
  recorder_ = &owner_.records(false);
}

std::size_t flight::count_if_stuck(time_point counting_from, time_point now) {
  if (recorder_ != &owner_.records(false) || sent_at_ >= counting_from || now < patience()) return 0;
  const auto is_sent = [](const request_slot& slot) { return slot.now == state::sent; };
  if (std::none_of(batch.slots.begin(), batch.slots.end(), is_sent)) return 0;
  recorder_ = &owner_.records(true);
  std::size_t count = 0;
  for (request_slot& slot : batch.slots) {
    if (slot.now != state::ended) ++count;
    slot.timed_out = false;
    if (!is_sent(slot)) continue;
    recorder_->count(slot.step, [](metrics::tally& tally) { ++tally.requests.sent; });
    time_out(slot);
  }
  return count;
}

void flight::count_unsent(request_slot& slot, time_point now) {
  recorder_->count(slot.step, [](metrics::tally& tally) { ++tally.requests.unsent; });
  if (due_ == never) return;
  if (now - due_ >= timeout_) time_out(slot);
  if (slot.timed_out) recorder_->latency(slot.step, now - due_);
}

void flight::time_out(request_slot& slot) {
  if (!std::exchange(slot.timed_out, true)) recorder_->fault_of(slot.step, fault::timeout, errors::timeout);
}

bool flight::expire(time_point now) {
  for (request_slot& slot : batch.slots) {
    if (slot.now == state::sent) time_out(slot);
  }
  // A request that was sent late still gets the whole timeout before it is given up.
  deadline_ = abort_on_timeout ? patience() : never;
  return now >= deadline_;
}

void flight::fail(std::size_t index, fault kind, error cause, time_point now) {
  request_slot& slot = batch.slots[index];
  slot.now = state::ended;
  failure_ = cause;
  recorder_->count(slot.step, [](metrics::tally& tally) { ++tally.requests.failed; });
  if (kind != fault::timeout) recorder_->fault_of(slot.step, kind, cause);
  if (kind == fault::timeout || now - origin_ >= timeout_) time_out(slot);
  if (slot.timed_out) record_latency(slot, now);
}

void flight::withdraw(std::size_t index) {
  request_slot& slot = batch.slots[index];
  slot.now = state::queued;
  recorder_->count(slot.step, [](metrics::tally& tally) {
    --tally.requests.sent;
    ++tally.requests.resent;
  });
}

void flight::give_up(std::size_t first, error cause) {
  failure_ = cause;
  const time_point now = clock::now();
  for (std::size_t i = first; i < size(); ++i) {
    request_slot& slot = batch.slots[i];
    if (slot.now != state::queued) continue;
    slot.now = state::ended;
    count_unsent(slot, now);
  }
}

}  // namespace cowrk::engine
