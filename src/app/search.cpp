#include "app/search.hpp"

#include <cmath>

#include "analysis/rate_search.hpp"
#include "app/job.hpp"
#include "core/errors.hpp"
#include "secrets/filter.hpp"
#include "text/number_format.hpp"

namespace cowrk::app {
namespace {

constexpr double default_first_rate = 100;

/// A probe must be long enough for one request.
double lowest_rate(duration probe_length) { return std::max(0.5, std::ceil(1 / to_seconds(probe_length))); }

/// The same run in intervals of `width`.
metrics::timeline widened(const metrics::timeline& fine, duration width) {
  metrics::timeline wide(std::max(to_seconds(width), fine.width_s()));
  for (const metrics::interval& span : fine.intervals()) wide.add(span);
  return wide;
}

}  // namespace

exit_code run_search(const context& call, run_options options) {
  job prepared(std::move(options));
  if (prepared.plan.has_own_loads)
    fail("--find-rate cannot be used with a scenario that has a pace of its own");
  prepared.plan.lets_server_settle = true;
  const duration length = prepared.plan.length.value_or(duration{});
  // A growing queue shows only across several intervals, however long the user wants them in the report.
  const duration reported_interval = prepared.plan.interval;
  const duration longest_interval = std::max<duration>(length / 24, std::chrono::milliseconds(20));
  prepared.plan.interval /= (reported_interval + longest_interval - duration(1)) / longest_interval;

  std::map<double, metrics::run_result> results;
  std::string failure;
  std::size_t probes = 0;
  bool was_stopped = false;
  const auto run_probe = [&](double rate) -> std::optional<metrics::probe> {
    prepared.plan.rate = rate;
    engine::run_outcome outcome;
    try {
      outcome = execute(call, prepared, {false, fmt::format("probe {} at {:.10g}/s", ++probes, rate)});
    } catch (const setup_error& problem) {
      // A probe may have brought the server down; the ones before it still stand.
      if (results.empty()) throw;
      failure = problem.what();
      return std::nullopt;
    }
    if (results.empty()) {
      call.out.print(fmt::format("Searching with {} probes @ {}\n  {} threads and {} connections\n",
                                 format_length(to_seconds(length)), outcome.result.url,
                                 outcome.result.threads, outcome.result.connections));
    }
    failure = outcome.failure;
    // A probe that --abort-if has ended is a failed one, and the search goes on.
    const bool whole =
        failure.empty() && (!outcome.result.interrupted || (outcome.result.aborted_by && !interrupted));
    const metrics::probe judged =
        analysis::judge_probe(rate, outcome.result, prepared.users(outcome.result), prepared.plan.poisson);
    if (whole || results.empty()) results[rate] = std::move(outcome.result);
    was_stopped = !whole;
    return whole ? std::optional(judged) : std::nullopt;
  };
  const metrics::rate_search search = analysis::search_rate(
      prepared.plan.rate > 0 ? prepared.plan.rate : default_first_rate, lowest_rate(length), run_probe);

  // The figures are those of the last probe at the winning rate, or at the lowest if none passed.
  auto& [rate, result] = *results.lower_bound(search.rate);
  result.search = search;
  result.intervals = widened(result.intervals, reported_interval);
  result.settings["rate"] = fmt::format("{}", rate);
  if (!failure.empty()) result.failure = secrets::mask_text(failure);
  if (was_stopped && failure.empty()) result.cut_short = "a signal ended the search early";
  call.out.print_result(result);
  call.out.print(report::format_search(search, result));
  call.out.write_logs(result);
  call.out.write_result(result);
  call.out.finish(failure);
  return exit_code_for(result);
}

}  // namespace cowrk::app
