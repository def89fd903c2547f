#include "core/timer_heap.hpp"

#include <utility>

namespace cowrk {

void timer_heap::add(timer& entry) {
  if (last_ == nullptr || last_->deadline <= entry.deadline) {
    entry = {entry.deadline, timer::queued, last_, nullptr};
    (last_ != nullptr ? last_->later : first_) = &entry;
    last_ = &entry;
    return;
  }
  heap_.push_back(&entry);
  sift(entry, heap_.size() - 1);
}

void timer_heap::remove(timer& entry) noexcept {
  const std::size_t hole = std::exchange(entry.heap_index, timer::unscheduled);
  if (hole == timer::unscheduled) return;
  if (hole == timer::queued) {
    (entry.earlier != nullptr ? entry.earlier->later : first_) = entry.later;
    (entry.later != nullptr ? entry.later->earlier : last_) = entry.earlier;
    return;
  }
  timer& last = *heap_.back();
  heap_.pop_back();
  if (&last != &entry) sift(last, hole);
}

void timer_heap::clear() noexcept {
  for (timer* entry : heap_) entry->heap_index = timer::unscheduled;
  heap_.clear();
  while (first_ != nullptr) remove(*first_);
}

void timer_heap::sift(timer& entry, std::size_t hole) noexcept {
  const auto fill_from = [&](std::size_t index) {
    heap_[hole] = heap_[index];
    heap_[hole]->heap_index = hole;
    hole = index;
  };
  while (hole > 0 && entry.deadline < heap_[(hole - 1) / 2]->deadline) fill_from((hole - 1) / 2);
  for (std::size_t child = 2 * hole + 1; child < heap_.size(); child = 2 * hole + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1]->deadline < heap_[child]->deadline) ++child;
    if (heap_[child]->deadline >= entry.deadline) break;
    fill_from(child);
  }
  heap_[hole] = &entry;
  entry.heap_index = hole;
}

}  // namespace cowrk
