#include "sim/arrivals.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "engine/schedule.hpp"

namespace cowrk::sim {
namespace {

/// The area under the rate, up to `time`.
double arrivals_before(const engine::plan& plan, double time) {
  double area = 0;
  const auto add_ramp = [&](double length, double from, double to) {
    const double used = std::min(time, length);
    if (used > 0) area += used * (from + (to - from) * used / length / 2);
    time -= used;
  };
  const double warmup_rate = plan.rate > 0 ? plan.rate : plan.stages.front().rate;
  add_ramp(to_seconds(plan.warmup), warmup_rate, warmup_rate);
  double rate = plan.rate;
  for (const engine::stage& next : plan.stages)
    add_ramp(to_seconds(next.length), std::exchange(rate, next.rate), next.rate);
  add_ramp(time, rate, rate);
  return area;
}

}  // namespace

// The times are the engine's own, because another rounding would now and then move a latency by a
// microsecond. Uniform ones are checked here against the plan; Poisson gaps have a statistical test of their
// own.
std::vector<duration> arrivals_of(const engine::plan& plan, std::size_t thread) {
  std::vector<duration> times;
  if (!plan.paced()) return times;
  const engine::schedule rates(plan);
  const engine::partition part = engine::partition{}.split(thread, plan.threads, plan.connections);
  std::uint64_t number = 0;
  const auto next_own_number = [&] {
    // Numbers go to the connections in turn, and those to the threads in turn.
    while (number % plan.connections % plan.threads != thread) ++number;
    return static_cast<double>(number++);
  };
  for (engine::arrival_cursor next(rates, part, plan.poisson, plan.seed); !std::isinf(next.time());
       next.advance()) {
    if (!plan.poisson && std::abs(arrivals_before(plan, next.time()) - next_own_number()) > 1e-6)
      fail("arrival {} of thread {} is not where the rate puts it", times.size(), thread);
    times.push_back(from_seconds(next.time()));
  }
  const double all = arrivals_before(plan, to_seconds(plan.warmup + plan.length.value_or(duration{})));
  if (!plan.poisson && next_own_number() < all - 1e-6) fail("the arrivals of thread {} end early", thread);
  return times;
}

}  // namespace cowrk::sim
