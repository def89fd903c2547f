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

/// A request that has timed out and is still waiting has taken at least that long.
void time_hanging_requests(metrics::tally& seen, duration timeout) {
  if (seen.hanging > 0)
    seen.latency.record(to_microseconds(timeout), static_cast<std::uint64_t>(seen.hanging));
}

}  // namespace

abort_watch::abort_watch(std::vector<check> conditions, duration timeout, duration length,
                         metrics::shard_id shard)
    : conditions_(std::move(conditions)), timeout_(timeout), length_(length), shard_(shard) {
  for (check& each : conditions_) each.source = metrics::check_source::abort;
}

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
  time_hanging_requests(recent, timeout_);
  for (metrics::step& step : recent.steps) time_hanging_requests(step, timeout_);
  // An answer's tokens are counted when it ends, which may be long after they came.
  const auto add_open_answers = [](metrics::tally& part) {
    part.output_tokens = std::max(part.output_tokens, part.output_events);
  };
  add_open_answers(recent);
  std::ranges::for_each(recent.steps, add_open_answers);

  for (const check& condition : conditions_) {
    if (const std::optional<std::string> evidence = evidence_for(condition, recent, so_far)) {
      return metrics::check_verdict{
          std::string(metrics::abort_prefix) + condition.text, metrics::verdict::failed,
          fmt::format("{}, which ended the run after {:.0f}s", *evidence, so_far.duration_s),
          metrics::check_source::abort};
    }
  }
  return std::nullopt;
}

std::optional<std::string> abort_watch::evidence_for(const check& condition,
                                                     const metrics::run_result& recent,
                                                     const metrics::run_result& so_far) const {
  // In the drain nothing is sent.
  if (condition.figure.is_rate() && so_far.duration_s > to_seconds(length_) + rounding_s) return std::nullopt;
  if (silent_s_ >= window_s - rounding_s && holds_in_silence(condition))
    return fmt::format("no response for {:.0f}s", silent_s_);
  const metrics::figure& figure = condition.figure;
  const bool is_summary = figure.is_statistic() && figure.statistic.source->is_histogram();
  const bool is_count = !figure.is_share && !figure.is_rate() && !is_summary;
  const finding lately = look_up(condition, recent);
  const bool has_enough =
      !is_count && !figure.is_rate() && lately.measured && lately.measured->samples >= fewest_events;
  const bool grows = is_count && condition.comparison.starts_with('>');
  if (!grows && so_far.duration_s < (has_enough ? shortest_s : window_s) - rounding_s) return std::nullopt;

  const bool is_recent = has_enough || figure.is_rate();
  finding found = is_recent ? lately : look_up(condition, so_far);
  // Here the worst that the figure may be is what counts.
  if (found.measured) found.measured->value = found.measured->worst;
  if (!is_true(found, recent)) return std::nullopt;
  return is_recent ? fmt::format("{} in the last {:.0f}s", found.shown_value(), recent.duration_s)
                   : found.shown_value();
}

bool abort_watch::holds_in_silence(const check& condition) const {
  const metrics::figure& figure = condition.figure;
  const bool fears_worse = condition.comparison.starts_with(figure.higher_is_better() ? '<' : '>');
  if (!fears_worse) return false;
  if (figure.is_statistic())
    return !condition.plain_bound && figure.is_time() && condition.bound < 1e6 * waited_s_;
  if (figure.is_rate()) return failed_in_silence_ || waited_s_ > 0;
  // No arrival has been good, but nothing shows in which way they were bad.
  return failed_in_silence_ && figure.is_share && figure.kind->has(metrics::figure_kind::of_outcomes) &&
         (figure.higher_is_better() || condition.is_of("errors"));
}

std::vector<metrics::check_verdict> unwatched(const std::vector<check>& conditions,
                                              const metrics::run_result& result) {
  if (conditions.empty()) return {};
  // These were in no update.
  metrics::run_result watched = result;
  watched.groups = watched.server_timings = {};
  watched.grouped_by.clear();
  std::vector<check> lacking;
  for (const check& condition : conditions) {
    if (look_up(condition, watched).part != nullptr) continue;
    lacking.emplace_back(condition).source = metrics::check_source::abort;
    lacking.back().text.insert(0, metrics::abort_prefix);
  }
  return apply_checks(lacking, watched);
}

}  // namespace cowrk::analysis
