#include "metrics/outages.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace cowrk::metrics {

void outage_log::add(time_point from, time_point now, unsigned weight) {
  // Before the start, `last_good_` is `never`.
  if (now < last_good_) return;
  current_ = {std::min(current_.from, std::max(from, last_good_)), now};
  weight_ = std::min(weight_ + weight, 2U);
  is_used_ = true;
}

void outage_log::end_stretch() {
  const stretch ended = std::exchange(current_, {});
  if (std::exchange(weight_, 0) >= 2 && ended.until - ended.from >= shortest) stretches_.push_back(ended);
}

void outage_log::finish(duration usual_at_start, duration usual_at_end) {
  if (oldest_open_ != never && end_ - std::max(oldest_open_, last_good_) > usual_at_end)
    note_failure(oldest_open_, end_);
  end_stretch();
  if (first_from_warmup_ == never) return;
  stretch opening{start_, std::min(first_good_, first_from_warmup_)};
  if (opening.until - start_ <= usual_at_start || opening.until - start_ < shortest) return;
  // Only the first stretch can begin before the first good response.
  if (!stretches_.empty() && stretches_.front().from <= opening.until) {
    stretches_.front() = {start_, std::max(opening.until, stretches_.front().until)};
  } else {
    stretches_.push_back(opening);
  }
  is_used_ = true;
}

duration outage_log::common_time(std::span<const outage_log* const> threads) {
  // When, and the changes in how many threads are out and how many are well.
  std::vector<std::tuple<time_point, int, int>> changes;
  int well = 0;
  for (const outage_log* thread : threads) {
    if (!thread->is_used_) continue;
    ++well;
    changes.emplace_back(thread->end_, 0, -1);
    for (const stretch& each : thread->stretches_)
      changes.insert(changes.end(), {{each.from, 1, -1}, {each.until, -1, 1}});
  }
  std::sort(changes.begin(), changes.end());
  duration total{};
  time_point previous;
  int out = 0;
  for (const auto& [at, more_out, more_well] : changes) {
    if (out > 0 && well == 0) total += at - previous;
    previous = at;
    out += more_out;
    well += more_well;
  }
  return total;
}

}  // namespace cowrk::metrics
