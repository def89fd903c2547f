#include "analysis/generator_fault.hpp"

#include <fmt/format.h>

#include "text/number_format.hpp"

namespace cowrk::analysis {
namespace {

/// Any machine that is not idle takes this much from a run now and then.
constexpr std::uint64_t ordinary_loss_us = 250'000;
/// From this share of the run on, many short losses act as one long one: there is no time to catch up.
constexpr double large_share = 0.1;

std::uint64_t lost_us(const metrics::run_result& result) {
  return std::max({result.stalled_us, result.throttled_us, result.stolen_us});
}

double share_of_run(const metrics::run_result& result, std::uint64_t microseconds) {
  return result.duration_s > 0 ? std::min(1.0, result.per_second(microseconds) / 1e6) : 0;
}

std::string time_text(std::uint64_t microseconds) {
  return format_microseconds(static_cast<double>(microseconds));
}

bool was_throttled(const metrics::run_result& result) {
  return share_of_run(result, result.throttled_us) >= 0.01 && 2 * result.throttled_us >= lost_us(result);
}

}  // namespace

bool hold_up_explains(const metrics::run_result& result, double delay_us) {
  const bool adds_up = share_of_run(result, lost_us(result)) >= large_share;
  const std::uint64_t at_once = adds_up ? lost_us(result) : result.longest_stall_us;
  return at_once > 0 && 2 * static_cast<double>(at_once) >= delay_us;
}

bool was_held_up_badly(const metrics::run_result& result) {
  if (was_throttled(result) && hold_up_explains(result, static_cast<double>(result.latency.percentile(99))))
    return true;
  if (lost_us(result) < ordinary_loss_us) return false;
  return share_of_run(result, lost_us(result)) >= large_share ||
         (result.longest_stall_us >= ordinary_loss_us && 2 * result.longest_stall_us >= result.latency.max());
}

std::string describe_hold_up(const metrics::run_result& result) {
  constexpr std::string_view effect = "so latency and timeouts include its own delay";
  if (was_throttled(result)) {
    return fmt::format("the generator was throttled by a CPU quota for {}, {}; raise its cgroup's limit",
                       time_text(result.throttled_us), effect);
  }
  if (2 * result.stolen_us >= lost_us(result)) {
    return fmt::format(
        "the generator lost {} to steal and interrupt time, {}; give it cores of its own (--pin)",
        time_text(result.stolen_us), effect);
  }
  return fmt::format(
      "the generator was stopped or stalled for {} in all, and up to {} at a time, {}; look for a signal, a "
      "busy machine or a script that blocks",
      time_text(result.stalled_us), time_text(result.longest_stall_us), effect);
}

std::string describe_lag(const metrics::run_result& result) {
  return fmt::format(
      "the generator sent late, by {} at p99, so requests queued behind its own bursts; give it idle cores",
      time_text(result.lag.percentile(99)));
}

std::string describe_saturation(const metrics::run_result& result) {
  const double busy = result.generator().busy;
  const double sqpoll = share_of_run(result, result.sqpoll_busy_us);
  const double stolen = share_of_run(result, result.stolen_us);
  return fmt::format(
      "the generator was saturated: {} was busy {:.0f}% of the time{}, so these figures may show its limit "
      "and "
      "not the server's; use more threads (-t), on idle cores{}",
      sqpoll > busy ? "an SQPOLL thread" : "a thread", std::max(busy, sqpoll) * 100,
      stolen >= large_share ? fmt::format(" ({:.0f}% went to steal and interrupts)", stolen * 100) : "",
      sqpoll > busy ? ", or leave --sqpoll out" : "");
}

}  // namespace cowrk::analysis
