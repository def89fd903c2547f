#include "analysis/tail/caught.hpp"

namespace cowrk::analysis {
namespace {

using metrics::sampled_request;
using metrics::silence;

constexpr double shortest_lone_pause_s = 0.02;

double overlap_of(double from_s, double until_s, const silence& pause) {
  return std::min(until_s, pause.until_s) - std::max(from_s, pause.from_s);
}

/// Those that the server had through most of it. The others only queued behind them.
std::vector<observed> held_in(const silence& pause, const observations& seen) {
  std::vector<observed> held;
  for (observed i = 0; i < seen.all.size(); ++i) {
    const sampled_request& request = seen.request(i);
    const double sent_s = request.due_s + static_cast<double>(request.waiting_us) / 1e6;
    if (2 * overlap_of(sent_s, request.end_s(), pause) >= pause.length_s()) held.push_back(i);
  }
  return held;
}

/// Whether those that it held had the trait, and the trait's holders are as slow at any time.
bool accounts_for(const trait& marks, const silence& pause, const std::vector<observed>& held,
                  const observations& seen) {
  const auto holding = std::ranges::count_if(held, [&](observed index) { return marks.is_held_by(index); });
  if (!marks.comes_first() || 5 * holding < 4 * std::ssize(held)) return false;
  double slow_less_quick = 0;
  for (const observed index : marks.holders) {
    const bool is_slow = static_cast<double>(seen.request(index).latency_us) >= 5e5 * pause.length_s();
    slow_less_quick += std::max(seen.all[index].weight, 1.0) * (is_slow ? 1 : -1);
  }
  return slow_less_quick > 0;
}

}  // namespace

bool is_caught_in(const std::vector<silence>& pauses, const sampled_request& request) {
  return std::ranges::any_of(
      pauses, [&](const silence& pause) { return overlap_of(request.due_s, request.end_s(), pause) > 0; });
}

double share_caught(const std::vector<silence>& pauses, const tail& slow, const observations& seen) {
  return slow.share_that([&](observed index) {
    const sampled_request& request = seen.request(index);
    // It may only have passed by, on its way to being slow for a reason of its own.
    return std::ranges::any_of(pauses, [&](const silence& pause) {
      return 3e6 * overlap_of(request.due_s, request.end_s(), pause) >=
             static_cast<double>(request.latency_us);
    });
  });
}

bool matters(const pause_series& series, const observations& seen) {
  if (series.period_s || series.length_s >= notable_pause_s) return true;
  return series.length_s >= shortest_lone_pause_s && !seen.tails.empty() &&
         share_caught(series.pauses, seen.tails.front(), seen) >= 0.5;
}

in_step sort_out_pauses(const std::vector<silence>& pauses, const std::vector<trait>& traits,
                        const observations& seen) {
  in_step found{std::vector<std::size_t>(traits.size())};
  std::vector<silence> explained;
  std::vector<silence> unsampled;
  for (const silence& pause : pauses) {
    const std::vector<observed> held = held_in(pause, seen);
    bool is_explained = false;
    for (std::size_t i = 0; i < traits.size() && !held.empty() && !pause.is_our_own(); ++i) {
      if (!accounts_for(traits[i], pause, held, seen)) continue;
      ++found.silences[i];
      is_explained = true;
    }
    if (held.empty()) unsampled.push_back(pause);
    (is_explained ? explained : found.pauses).push_back(pause);
  }
  if (explained.empty()) return found;
  if (!matters(main_series(explained), seen)) std::ranges::fill(found.silences, 0);
  // Those of which no request was sampled go with the most.
  if (explained.size() > found.pauses.size() - unsampled.size()) {
    std::erase_if(found.pauses, [&](const silence& pause) {
      return std::ranges::count(unsampled, pause.from_s, &silence::from_s) > 0;
    });
  }
  return found;
}

}  // namespace cowrk::analysis
