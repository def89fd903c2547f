#include "metrics/run_end.hpp"

namespace cowrk::metrics {
namespace {

/// A thread's own last moment of work can make a wait this much longer.
constexpr std::uint64_t margin_us = 1000;

void enter_long_stream_waits(std::span<recorder* const> threads, timing which) {
  histogram all;
  for (const recorder* thread : threads) all.merge(thread->totals.*which);
  if (all.count() == 0) return;
  const std::uint64_t usual_us = all.percentile(99) + margin_us;
  for (recorder* thread : threads) thread->enter_long_waits(which, usual_us, all);
}

/// How long a stream may go without an event before it has stopped, and is not just slow. Any time will do
/// for streams that show no rhythm, unless they were asked for tokens.
duration usual_in_stream(std::span<recorder* const> threads) {
  std::uint64_t usual_us = 0;
  bool expects_events = false;
  for (const timing which : {&tally::first_event, &tally::event_gap, &tally::ttft, &tally::itl}) {
    histogram all;
    for (const recorder* thread : threads) all.merge(thread->totals.*which);
    usual_us = std::max(usual_us, all.percentile(90));
    expects_events = expects_events || (which == &tally::event_gap && all.count() > 0);
  }
  for (const recorder* thread : threads) expects_events = expects_events || thread->has_asked_for_tokens;
  return expects_events ? 4 * std::chrono::microseconds(usual_us) : duration::max();
}

}  // namespace

run_end judge_run_end(std::span<recorder* const> threads) {
  histogram answered;
  for (const recorder* thread : threads) thread->add_answered_to(answered);
  const std::uint64_t usual_us = answered.percentile(99) + margin_us;
  // Under a rate, the backlog behind a silence at the start would make that silence look usual.
  histogram service;
  for (const recorder* thread : threads) service.merge(thread->totals.uncorrected_latency);
  const std::uint64_t usual_service_us = service.count() > 0 ? service.percentile(99) + margin_us : usual_us;

  const duration usual_quiet = usual_in_stream(threads);
  for (const timing which : stream_timings) enter_long_stream_waits(threads, which);
  run_end judged;
  std::vector<const outage_log*> logs;
  for (recorder* thread : threads) {
    thread->judge_silent_steps();
    if (answered.count() > 0) thread->enter_long_waits(&tally::latency, usual_us, judged.long_waits);
    thread->outages.finish(2 * std::chrono::microseconds(usual_service_us),
                           2 * std::chrono::microseconds(usual_us), usual_quiet);
    logs.push_back(&thread->outages);
  }
  judged.outage = outage_log::common_time(logs);
  return judged;
}

}  // namespace cowrk::metrics
