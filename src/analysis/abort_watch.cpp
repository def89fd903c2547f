#include "analysis/abort_watch.hpp"

#include <fmt/format.h>

#include <utility>

namespace cowrk::analysis {
namespace {

constexpr double window_s = 5;
constexpr double shortest_s = 2;
/// Fewer than this say little about a share or a percentile.
constexpr std::uint64_t fewest_events = 20;
constexpr double rounding_s = 1e-6;

std::uint64_t events_of(const check& condition, const metrics::run_result& seen) {
  std::uint64_t events = 0;
  if (condition.figure == check::kind::passed_checks) {
    for (const metrics::check_tally& each : seen.scenario_checks)
      events += condition.subject.empty() || each.name == condition.subject ? each.passed + each.failed : 0;
    return events;
  }
  if (condition.is_of_streams() && !condition.is_share) return seen.events;
  if (condition.subject.empty()) return seen.successes() + seen.errors.total();
  for (const auto* steps : {&seen.steps, &seen.transactions, &seen.own_metrics}) {
    for (const metrics::step& step : *steps)
      events += step.name == condition.subject ? step.successes() + step.errors.total() : 0;
  }
  return events;
}

/// Requests that are still open may go either way, unless they have timed out.
void settle_open_requests(metrics::tally& seen, duration timeout) {
  const std::uint64_t ended = seen.requests.late + seen.requests.failed;
  const std::uint64_t hanging = seen.errors.timeout - std::min(seen.errors.timeout, ended);
  seen.requests.sent = seen.requests.responses + seen.requests.failed + hanging;
  if (hanging > 0) seen.latency.record(to_microseconds(timeout), hanging);
}

}  // namespace

abort_watch::abort_watch(std::vector<check> conditions, duration timeout, duration length,
                         metrics::shard_id shard)
    : conditions_(std::move(conditions)), timeout_(timeout), length_(length), shard_(shard) {}

std::optional<metrics::check_verdict> abort_watch::add(const metrics::run_result& latest,
                                                       const metrics::run_result& so_far) {
  if (conditions_.empty()) return std::nullopt;
  const bool is_silent = latest.requests.responses + latest.events == 0;
  silent_s_ = is_silent ? silent_s_ + latest.duration_s : 0;
  failed_in_silence_ = is_silent && (failed_in_silence_ || latest.errors.total() > 0);
  const bool is_waiting = so_far.requests.sent > so_far.requests.responses + so_far.requests.failed;
  const bool has_waited = std::exchange(was_waiting_, is_waiting) && is_waiting && is_silent;
  waited_s_ = has_waited && latest.requests.failed == 0 ? waited_s_ + latest.duration_s : 0;

  std::erase_if(window_.emplace_back(latest).steps, [&](const metrics::step& step) {
    return std::none_of(conditions_.begin(), conditions_.end(), [&](const check& condition) {
      return condition.subject == step.name || condition.namesake == step.name;
    });
  });
  metrics::run_result recent;
  recent.shard = shard_;
  auto oldest = window_.end();
  while (oldest != window_.begin() && recent.duration_s < window_s - rounding_s) recent.append(*--oldest);
  window_.erase(window_.begin(), oldest);
  settle_open_requests(recent, timeout_);
  for (metrics::step& step : recent.steps) settle_open_requests(step, timeout_);

  for (const check& condition : conditions_) {
    if (const std::optional<std::string> evidence = evidence_for(condition, recent, so_far)) {
      return metrics::check_verdict{
          std::string(abort_prefix) + condition.text, false,
          fmt::format("{}, which ended the run after {:.0f}s", *evidence, so_far.duration_s)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> abort_watch::evidence_for(const check& condition,
                                                     const metrics::run_result& recent,
                                                     const metrics::run_result& so_far) const {
  // In the drain nothing is sent.
  if (condition.is_rate() && so_far.duration_s > to_seconds(length_) + rounding_s) return std::nullopt;
  if (silent_s_ >= window_s - rounding_s && holds_in_silence(condition))
    return fmt::format("no response for {:.0f}s", silent_s_);
  const bool is_summary =
      condition.figure == check::kind::statistic && condition.statistic.source->is_histogram();
  const bool is_count = !condition.is_share && !condition.is_rate() && !is_summary;
  const bool has_enough = !is_count && !condition.is_rate() && events_of(condition, recent) >= fewest_events;
  const bool grows = is_count && condition.comparison.starts_with('>');
  if (!grows && so_far.duration_s < (has_enough ? shortest_s : window_s) - rounding_s) return std::nullopt;

  const bool is_recent = has_enough || condition.is_rate();
  const metrics::check_verdict verdict = apply_checks({condition}, is_recent ? recent : so_far).front();
  if (!verdict.passed) return std::nullopt;
  return is_recent ? fmt::format("{} in the last {:.0f}s", verdict.observed, recent.duration_s)
                   : verdict.observed;
}

bool abort_watch::holds_in_silence(const check& condition) const {
  const bool is_above = condition.comparison.starts_with('>');
  const bool is_below = condition.comparison.starts_with('<');
  if (condition.figure == check::kind::statistic)
    return is_above && !condition.plain_bound && condition.statistic.source->is_time() &&
           condition.bound < 1e6 * waited_s_;
  if (condition.is_rate()) return is_below && (failed_in_silence_ || waited_s_ > 0);
  if (!failed_in_silence_ || !condition.is_share) return false;
  if (condition.figure == check::kind::errors) return is_above;
  return condition.figure == check::kind::statuses && condition.statuses.first < 400 && is_below;
}

std::vector<metrics::check_verdict> unwatched(const std::vector<check>& conditions,
                                              const metrics::run_result& result) {
  std::vector<metrics::check_verdict> verdicts = apply_checks(conditions, result);
  std::erase_if(verdicts,
                [](const metrics::check_verdict& each) { return !each.observed.starts_with("no data: "); });
  for (metrics::check_verdict& verdict : verdicts) verdict.name.insert(0, abort_prefix);
  return verdicts;
}

}  // namespace cowrk::analysis
