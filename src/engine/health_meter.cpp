#include "engine/health_meter.hpp"

namespace cowrk::engine {
namespace {

/// A thread that is working, or waiting for a CPU, for this share of the time has none to spare.
constexpr double saturation = 0.9;
/// A shorter run is too short to judge.
constexpr duration shortest_judged = std::chrono::milliseconds(200);

}  // namespace

void health_meter::start(const io::executor& loop) {
  usage_at_start_ = loop.usage();
  polling_at_start_ = loop.idle_polling();
}

void health_meter::read(const io::executor& loop, duration elapsed, metrics::generator_health& into) const {
  if (!usage_at_start_ || elapsed <= duration::zero()) return;
  const thread_usage usage = loop.usage();
  const duration running = usage.running - usage_at_start_->running;
  const duration waiting = usage.waiting_for_cpu - usage_at_start_->waiting_for_cpu;
  const duration polling = loop.idle_polling() - polling_at_start_;
  into.cpu = std::min(1.0, to_seconds(running) / to_seconds(elapsed));
  into.busy = std::clamp(to_seconds(running + waiting - polling) / to_seconds(elapsed), 0.0, 1.0);
  into.saturated = into.busy >= saturation && elapsed >= shortest_judged;
}

}  // namespace cowrk::engine
