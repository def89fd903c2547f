#include "engine/slice_joiner.hpp"

#include "engine/sampler.hpp"

namespace cowrk::engine {
namespace {

/// To two digits, which keeps a result with many steps small.
metrics::packed_histogram coarsened(const metrics::histogram& latency) {
  metrics::histogram coarse;
  for (const metrics::histogram::bucket& entry : latency.buckets()) {
    std::uint64_t unit = 1;
    while (entry.value >= 100 * unit) unit *= 10;
    coarse.record((entry.value + unit / 2) / unit * unit, entry.count);
  }
  return metrics::packed_histogram(coarse);
}

}  // namespace

slice_joiner::slice_joiner(const plan& what, run_observer& observer)
    : observer_(observer),
      slices_per_interval_(slices_per_interval(what)),
      slices_per_update_(std::max<std::int64_t>(what.update_period / what.interval, 1)),
      timeline_(to_seconds(what.interval)),
      update_width_s_(to_seconds(what.interval * slices_per_update_) /
                      static_cast<double>(slices_per_interval_)) {}

void slice_joiner::add(const metrics::slice& latest) {
  const metrics::interval part{latest.end_s,
                               latest.end_s - latest.start_s,
                               latest.requests.responses,
                               latest.errors.total(),
                               latest.bytes_read,
                               {},
                               latest.status,
                               latest.errors.causes,
                               latest.active_user_s,
                               latest.events,
                               latest.outcomes,
                               metrics::packed_histogram(latest.ttft),
                               latest.server,
                               latest.requests.answered_elsewhere};
  if (slices_ % slices_per_interval_ == 0) {
    interval_ = part;
  } else {
    interval_.merge(part);
  }
  interval_latency_.merge(latest.latency);
  add_to_update(latest);
  ++slices_;
  if (slices_ % slices_per_interval_ == 0 && !latest.is_last) end_interval();
  if (slices_ % slices_per_update_ == 0 || latest.is_last) end_update();
}

void slice_joiner::add_to_update(const metrics::slice& latest) {
  metrics::run_result part{latest};
  part.duration_s = latest.end_s - update_start_s_;
  part.bytes_read = latest.bytes_read;
  part.bytes_written = latest.bytes_written;
  part.active_user_s = latest.active_user_s;
  part.scenario_checks = latest.scenario_checks;
  part.transactions = latest.transactions;
  part.own_metrics = latest.own_metrics;
  update_.merge(part);
  for (const metrics::slice::step_part& step : latest.steps) {
    metrics::tally& sum = update_steps_[step.name];
    sum.merge(step.counts);
    for (const auto& [microseconds, weight] : step.latencies_us) sum.latency.record(microseconds, weight);
  }
}

void slice_joiner::end_interval() {
  metrics::interval ended = std::exchange(interval_, {});
  ended.latency = metrics::packed_histogram(interval_latency_);
  interval_latency_.clear();
  if (ended.length_s <= 0) return;
  ended.relate_server_use();
  timeline_.add(ended);
  observer_.on_interval(ended);
}

void slice_joiner::end_update() {
  metrics::run_result ended = std::exchange(update_, {});
  update_start_s_ += ended.duration_s;
  for (const auto& [name, step] : update_steps_) {
    if (step_timelines_.size() < metrics::step::most_with_intervals)
      step_timelines_.try_emplace(name, update_width_s_, std::vector<metrics::interval>(),
                                  metrics::step::max_intervals);
  }
  for (auto& [name, intervals] : step_timelines_) {
    const metrics::step& step = update_steps_[name];
    if (ended.duration_s > 0)
      intervals.add({update_start_s_,
                     ended.duration_s,
                     step.requests.responses,
                     step.errors.total(),
                     0,
                     coarsened(step.latency),
                     {},
                     {},
                     0,
                     0,
                     step.outcomes});
  }
  for (auto& [name, step] : std::exchange(update_steps_, {}))
    ended.steps.emplace_back(std::move(step)).name = name;
  observer_.on_update(ended);
}

void slice_joiner::finish(const metrics::histogram& long_waits) {
  interval_latency_.merge(long_waits);
  end_interval();
}

void slice_joiner::complete(metrics::run_result& result) {
  result.intervals = std::move(timeline_);
  for (auto* steps : {&result.steps, &result.targets}) {
    for (metrics::step& step : *steps) {
      if (auto own = step_timelines_.extract(step.name)) step.intervals = std::move(own.mapped());
    }
  }
}

}  // namespace cowrk::engine
