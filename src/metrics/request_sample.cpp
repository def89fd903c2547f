#include "metrics/request_sample.hpp"

#include <algorithm>

namespace cowrk::metrics {
namespace {

using lot = request_sample::lot;

constexpr std::size_t added_between_prunings = 96;
/// A sample seldom gets larger. Room that is never used takes no memory, but growing would leave holes.
constexpr std::size_t usual_room = 1024;

lot times(lot bar, lot factor) {
  return bar > request_sample::any_lot / factor ? request_sample::any_lot : bar * factor;
}

/// The lowest lots among those that it is shown, in a heap with the highest on top.
class lowest_lots {
 public:
  lowest_lots() { heap_.fill(request_sample::any_lot); }

  void add(lot drawn) {
    if (drawn >= bar()) return;
    // One pass down, where the library's pop and push would make two.
    std::size_t place = 0;
    for (std::size_t child = 1; child < heap_.size(); place = child, child = 2 * place + 1) {
      child += heap_[child + 1] > heap_[child] ? 1 : 0;
      if (heap_[child] <= drawn) break;
      heap_[place] = heap_[child];
    }
    heap_[place] = drawn;
  }
  /// The lowest that is not among the `depth` lowest.
  [[nodiscard]] lot bar() const { return heap_.front(); }

 private:
  static_assert(request_sample::depth % 2 == 0, "each parent must have two children");
  std::array<lot, request_sample::depth + 1> heap_{};
};

}  // namespace

void request_sample::limit_lots(lot highest) noexcept {
  highest_ = std::min(highest_, highest);
  ordinary_bar_ = std::min(ordinary_bar_, highest_);
}

lot request_sample::bar_at(std::uint64_t latency_us) const noexcept {
  const auto quicker =
      std::partition_point(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(pruned_),
                           [&](const entry& each) { return each.latency_us >= latency_us; });
  return quicker == entries_.begin() ? any_lot : std::prev(quicker)->bar;
}

void request_sample::add(lot drawn, sampled_request request) {
  if (slots_.size() == depth) {
    slots_.reserve(usual_room);
    entries_.reserve(usual_room);
  }
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  entries_.push_back({request.latency_us, drawn, any_lot, free_slots_.back()});
  slots_[free_slots_.back()] = std::move(request);
  free_slots_.pop_back();
  if (entries_.size() >= pruned_ + added_between_prunings) prune();
}

void request_sample::merge(const request_sample& other) {
  population += other.population;
  limit_lots(other.highest_);
  for (const entry& each : other.entries_) add(each.drawn, other.at(each));
  prune();
}

void request_sample::set_bars() {
  lowest_lots lowest;
  for (auto first = entries_.begin(); first != entries_.end();) {
    auto last = first;
    for (; last != entries_.end() && last->latency_us == first->latency_us; ++last) lowest.add(last->drawn);
    for (; first != last; ++first) first->bar = lowest.bar();
  }
  limit_lots(times(lowest.bar(), 100));
  for (entry& each : entries_) {
    each.bar = std::min(each.bar, highest_);
    if (each.bar < times(lowest.bar(), 10)) continue;
    ordinary_us_ = each.latency_us;
    ordinary_bar_ = each.bar;
  }
}

void request_sample::prune() {
  // The few new ones go in from the back, since sorting all would hold the load up for longer.
  std::array<entry, added_between_prunings> added{};
  const auto is_slower = [](const entry& a, const entry& b) { return a.latency_us > b.latency_us; };
  auto old_end = entries_.begin() + static_cast<std::ptrdiff_t>(pruned_);
  auto* added_end = std::copy(old_end, entries_.end(), added.data());
  std::sort(added.data(), added_end, is_slower);
  for (auto place = entries_.end(); added_end != added.data();) {
    const bool takes_old = old_end != entries_.begin() && is_slower(added_end[-1], old_end[-1]);
    *--place = takes_old ? *--old_end : *--added_end;
  }

  set_bars();
  std::erase_if(entries_, [&](const entry& each) {
    if (each.drawn <= each.bar) return false;
    slots_[each.slot] = {};
    free_slots_.push_back(each.slot);
    return true;
  });
  pruned_ = entries_.size();
}

}  // namespace cowrk::metrics
