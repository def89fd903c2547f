#include "engine/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace cowrk::engine {

schedule::schedule(const plan& run) : times_(run.arrival_times) {
  if (times_) {
    total_ = static_cast<double>(times_->size());
    return;
  }
  const double warmup_rate = run.rate > 0 || run.stages.empty() ? run.rate : run.stages.front().rate;
  append(to_seconds(run.warmup), warmup_rate, warmup_rate);
  double rate = run.rate;
  double staged = 0;
  for (const stage& next : run.stages) {
    append(to_seconds(next.length), std::exchange(rate, next.rate), next.rate);
    staged += to_seconds(next.length);
  }
  constexpr double forever = 1e9;
  append(run.length ? to_seconds(*run.length + run.overtime) - staged : forever, rate, rate);
}

void schedule::append(double length, double from, double to) {
  if (length < 1e-9) return;
  const double start = ramps_.empty() ? 0 : ramps_.back().start + ramps_.back().length;
  ramps_.push_back({start, length, from, (to - from) / length, total_});
  total_ += length * (from + to) / 2;
}

double schedule::arrivals_before(double time) const {
  if (times_)
    return static_cast<double>(std::lower_bound(times_->begin(), times_->end(), time) - times_->begin());
  const auto is_over = [&](const ramp& each) { return time >= each.start + each.length; };
  const auto part = std::partition_point(ramps_.begin(), ramps_.end(), is_over);
  if (part == ramps_.end()) return total_;
  return part->arrivals_at_start + part->arrivals_within(std::max(0.0, time - part->start));
}

double schedule::time_of(double position) const {
  if (position >= total_) return INFINITY;
  if (times_) return (*times_)[static_cast<std::size_t>(position)];
  const auto begun = [&](const ramp& part) { return part.arrivals_at_start <= position; };
  const ramp& part = *std::prev(std::partition_point(ramps_.begin(), ramps_.end(), begun));
  const double arrivals = position - part.arrivals_at_start;
  if (arrivals <= 0) return part.start;
  if (part.slope == 0) return part.start + arrivals / part.rate;
  // The root of the quadratic, in the form that stays accurate for a gentle slope.
  const double rate_then = std::sqrt(std::max(0.0, part.rate * part.rate + 2 * part.slope * arrivals));
  return part.start + 2 * arrivals / (part.rate + rate_then);
}

arrival_cursor::arrival_cursor(const schedule& rates, partition part, bool poisson, std::uint64_t seed)
    : rates_(&rates),
      part_(part),
      mean_gap_(static_cast<double>(part.period) / static_cast<double>(part.members)),
      poisson_(poisson),
      random_(seed, {part.offset}) {
  // Independent Poisson partitions add up to one Poisson process.
  move_by(poisson ? -std::log1p(-random_.fraction()) : 0);
}

void arrival_cursor::move_by(double gaps) {
  position_ = poisson_ ? position_ + gaps * mean_gap_ : static_cast<double>(part_.at(index_));
  time_ = rates_->time_of(position_);
}

void arrival_cursor::advance() {
  ++index_;
  move_by(poisson_ ? -std::log1p(-random_.fraction()) : 1);
}

void arrival_cursor::advance_to(double time, std::uint64_t index_limit) {
  // A Poisson backlog too long to draw one by one is taken at its expected size.
  const double expected = std::floor((rates_->arrivals_before(time) - position_) / mean_gap_) - 2;
  if (index_ < index_limit && expected > (poisson_ ? 1e6 : 0)) {
    const std::uint64_t jump =
        std::min(static_cast<std::uint64_t>(std::min(expected, 1e18)), index_limit - index_);
    index_ += jump;
    move_by(static_cast<double>(jump));
  }
  while (time_ < time && index_ < index_limit) advance();
}

}  // namespace cowrk::engine
