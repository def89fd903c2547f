#include "metrics/outages.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/assert.hpp"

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

void outage_log::finish(duration usual_at_start, duration usual_at_end, duration usual_in_stream) {
  if (oldest_open_ != never && end_ - std::max(oldest_open_, last_good_) > usual_at_end)
    note_failure(oldest_open_, end_);
  end_stretch();
  const auto add_silence = [&](const stretch& silence, duration usual) {
    const duration length = silence.until - silence.from;
    if (length <= usual || length < shortest) return;
    stretches_.push_back(silence);
    is_used_ = true;
  };
  if (first_from_warmup_ != never)
    add_silence({start_, std::min(first_good_, first_from_warmup_)}, usual_at_start);
  for (const stretch& silence : quiet_) add_silence(silence, usual_in_stream);
  join_overlaps();
}

void outage_log::join_overlaps() {
  std::sort(stretches_.begin(), stretches_.end(),
            [](const stretch& a, const stretch& b) { return a.from < b.from; });
  std::vector<stretch> joined;
  for (const stretch& each : stretches_) {
    if (joined.empty() || joined.back().until < each.from) joined.push_back(each);
    joined.back().until = std::max(joined.back().until, each.until);
  }
  stretches_ = std::move(joined);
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
  COWRK_ASSERT(out == 0 && well == 0);
  return total;
}

}  // namespace cowrk::metrics
