#include "engine/health_meter.hpp"

namespace cowrk::engine {
namespace {

/// The kernel leaves part of an SQPOLL thread's work on completions out of its figure.
constexpr double sqpoll_saturation = 0.75;
/// A shorter run is too short to judge.
constexpr duration shortest_judged = std::chrono::milliseconds(200);

}  // namespace

void health_meter::start(io::executor& loop, bool is_under_load, metrics::silence_log& log) {
  usage_at_start_ = loop.usage();
  polling_at_start_ = loop.idle_polling();
  packets_at_start_ = loop.packets(/*may_wait=*/!is_under_load);
  loop.watch_for_stalls([&log](time_point from, time_point until) { log.note_hold_up(from, until); });
}

void health_meter::read(const io::executor& loop, duration elapsed, metrics::run_result& into) const {
  if (!usage_at_start_ || elapsed <= duration::zero()) return;
  const thread_usage usage = loop.usage();
  const auto gained = [&](duration thread_usage::* figure) {
    return std::clamp(usage.*figure - (*usage_at_start_).*figure, duration::zero(), elapsed);
  };
  const auto share = [&](duration part) {
    return std::clamp(to_seconds(part) / to_seconds(elapsed), 0.0, 1.0);
  };
  const duration running = gained(&thread_usage::running);
  const duration stolen = usage.stolen_since(*usage_at_start_);
  const duration sqpoll = gained(&thread_usage::sqpoll_busy);
  const duration polling = loop.idle_polling() - polling_at_start_;

  metrics::generator_health& thread = into.workers.back();
  thread.cpu = share(running);
  thread.busy = share(running + gained(&thread_usage::waiting_for_cpu) + stolen - polling);
  thread.saturated =
      (thread.busy >= metrics::generator_health::saturation || share(sqpoll) >= sqpoll_saturation) &&
      elapsed >= shortest_judged;
  into.stalled_us = to_microseconds(loop.stalls().total);
  into.longest_stall_us = to_microseconds(loop.stalls().longest);
  into.throttled_us = to_microseconds(gained(&thread_usage::throttled));
  into.stolen_us = to_microseconds(stolen);
  into.sqpoll_busy_us = to_microseconds(sqpoll);
  const io::packet_counts packets = loop.packets(/*may_wait=*/true);
  into.retransmissions = packets.retransmissions - packets_at_start_.retransmissions;
  into.receive_gaps = packets.receive_gaps - packets_at_start_.receive_gaps;
  into.dropped_frames = packets.dropped_frames - packets_at_start_.dropped_frames;
  into.zero_copy_threads = packets.is_zero_copy ? 1 : 0;
}

}  // namespace cowrk::engine
