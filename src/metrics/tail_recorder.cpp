#include "metrics/tail_recorder.hpp"

#include <algorithm>

namespace cowrk::metrics {

void tail_recorder::add(request_sample::lot drawn, sampled_request request) {
  slowest.add(request);
  if (sample.takes(drawn, request.latency_us)) sample.add(drawn, std::move(request));
}

shared_text tail_recorder::share_head(std::string_view head) {
  if (!last_head_ || *last_head_ != head) last_head_ = std::make_shared<const std::string>(head);
  return last_head_;
}

std::shared_ptr<const sampled_request::names> tail_recorder::share_names(
    const sampled_request::names& names) {
  if (!last_names_ || *last_names_ != names)
    last_names_ = std::make_shared<const sampled_request::names>(names);
  return last_names_;
}

void tail_recorder::add_backlog(const sampled_request& request, bool timed_out, std::uint64_t count) {
  for (std::size_t i = 0; i < std::min<std::uint64_t>(count, slowest_requests::most); ++i)
    (timed_out ? slowest : waiting).add(request);
}

void tail_recorder::enter_long_waits(std::uint64_t usual_us) {
  waiting.for_each([&](const sampled_request& each) {
    if (each.latency_us > usual_us) slowest.add(each);
  });
}

tail_evidence tail_recorder::take(std::uint64_t timed) {
  sample.prune();
  sample.population = timed;
  tail_evidence gathered{std::move(slowest), std::move(sample), {timed > 0 ? users : 0, silences.take()}};
  gathered.namers = std::move(namers);
  gathered.for_each_request([&](sampled_request& each) {
    const std::uint64_t held_up_us =
        to_microseconds(from_seconds(silences.lag_within(each.due_s, each.end_s())));
    // A hold-up before the send is in both.
    each.lag_us = std::min(std::max(each.lag_us, held_up_us), each.latency_us);
  });
  return gathered;
}

}  // namespace cowrk::metrics
