#include "engine/sampler.hpp"

#include <cmath>

namespace cowrk::engine {

std::int64_t slices_per_interval(const plan& run) {
  return (run.interval + run.update_period - duration(1)) / run.update_period;
}

void sampler::sample(time_point now) {
  measure_users(now);
  if (now >= sampled_at_ + sample_period) sample_rate(now);
  while (slice_end() <= now) publish_slice(slice_end());
  record_users(now);
}

void sampler::start_drain(time_point now) {
  // A sliver of a period would give a wild rate, unless it is all that there is.
  if (now - sampled_at_ > (figures_.totals.thread_rate.count() > 0 ? sample_period / 2 : duration::zero()))
    sample_rate(now);
  is_draining_ = true;
}

void sampler::measure_users(time_point now) {
  if (now <= users_read_at_) return;
  const std::uint64_t reading = books_.active_users->nanoseconds(now);
  const duration gained(static_cast<std::int64_t>(reading - std::exchange(users_reading_, reading)));
  mean_users_ = std::max(to_seconds(gained), 0.0) / to_seconds(now - std::exchange(users_read_at_, now));
}

void sampler::record_users(time_point until) {
  if (until > users_recorded_until_)
    figures_.totals.active_user_s +=
        mean_users_ * to_seconds(until - std::exchange(users_recorded_until_, until));
}

void sampler::finish(time_point end, time_point planned_end) {
  measure_users(end);
  if (!is_draining_) start_drain(end);
  while (slice_end() < std::min(end, planned_end)) publish_slice(slice_end());
  publish_slice(end, true);
}

void sampler::sample_rate(time_point now) {
  const std::uint64_t responses = figures_.totals.requests.responses;
  const auto gained = static_cast<double>(responses - std::exchange(sampled_responses_, responses));
  const double rate = gained / to_seconds(now - std::exchange(sampled_at_, now));
  if (!is_draining_) figures_.totals.thread_rate.record(static_cast<std::uint64_t>(std::llround(rate)));
}

time_point sampler::slice_end() const {
  const std::int64_t per_interval = slices_per_interval(plan_);
  const std::int64_t nth = slices_cut_ + 1;
  return counting_from_ + plan_.interval * (nth / per_interval) +
         plan_.interval / per_interval * (nth % per_interval);
}

void sampler::publish_slice(time_point end, bool is_last) {
  record_users(end);
  const double end_s = to_seconds(end - counting_from_);
  metrics::slice cut = figures_.cut_slice(std::exchange(sliced_until_s_, end_s), end_s);
  cut.is_last = is_last;
  receiver_.publish(worker_, std::move(cut));
  ++slices_cut_;
}

}  // namespace cowrk::engine
