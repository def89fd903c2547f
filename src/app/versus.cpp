#include "app/versus.hpp"

#include <random>

#include "analysis/duel_judge.hpp"
#include "analysis/slice_length.hpp"
#include "app/pairing.hpp"
#include "app/script_exit.hpp"
#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "core/errors.hpp"
#include "report/versus_report.hpp"
#include "secrets/filter.hpp"

namespace cowrk::app {
namespace {

/// The rounds of one comparison.
class duel_runner {
 public:
  duel_runner(const context& call, versus_options options, random_source random, duration spent)
      : limits_(options.limits),
        most_(options.most),
        is_quiet_(options.is_quiet),
        progress_period_(options.builds[0].run.progress_period.value_or(most_ / 100)),
        pair_(call, std::move(options), random, spent),
        judge_(limits_, pair_.traits()) {}

  /// Until it can tell, or the time is up, or a signal comes. Throws a setup_error if a server fails.
  void run() {
    if (!pair_.calibrate()) return;
    judge_ = {limits_, pair_.traits()};
    while (!judge_.is_settled() && pair_.elapsed() + mean_round() < most_) {
      const stopwatch round;
      if (!pair_.run_round()) break;
      judge_.add_round(pair_.builds()[0].round(), pair_.builds()[1].round());
      for (contender& each : pair_.builds()) each.end_round();
      rounds_took_ += round.elapsed();
      show_progress();
    }
    if (!interrupted) judge_.take_last_look();
  }

  /// The old build's result, and the new one's, which has the verdicts.
  std::vector<metrics::run_result> take_results(const std::string& failure) {
    pair_.release_servers();
    pair_.builds()[0].prepared.checks.clear();
    std::vector<metrics::run_result> runs;
    runs.push_back(pair_.builds()[0].take_total(""));
    runs.push_back(pair_.builds()[1].take_total(failure));
    runs[0].variant = {{"build", "old"}};
    metrics::run_result& judged = runs[1];
    judged.variant = {{"build", "new"}};
    judged.failure = secrets::mask_text(failure);
    std::vector<metrics::check_verdict> findings = judge_.findings();
    metrics::duel& found = judged.versus.emplace(summary());
    if (analysis::misses_later_steps(runs[0])) {
      findings.push_back({"the users get to their last step", metrics::verdict::no_data,
                          "no iteration ended within a slice", metrics::check_source::versus});
      found.needed_s = std::max(found.needed_s, 5 * to_seconds(most_));
    }
    judged.checks.insert(judged.checks.begin(), findings.begin(), findings.end());
    mask_result(judged);
    return runs;
  }

  [[nodiscard]] bool has_measured() const { return pair_.has_measured(); }
  job& new_job() { return pair_.builds()[1].prepared; }

 private:
  [[nodiscard]] duration mean_round() const {
    return rounds_took_ / std::max<std::int64_t>(static_cast<std::int64_t>(judge_.rounds()), 1);
  }

  void show_progress() {
    if (is_quiet_ || clock::now() < next_progress_) return;
    next_progress_ = clock::now() + progress_period_;
    print_diagnostic(mask_urls(
        report::format_duel_progress(to_seconds(pair_.elapsed()), judge_.rounds(), judge_.figures())));
  }

  [[nodiscard]] metrics::duel summary() const {
    metrics::duel found = pair_.describe();
    found.rounds = judge_.rounds();
    found.confidence = judge_.confidence();
    found.figures = judge_.figures();
    // Without a whole round, all that is known is that one takes longer than the time that there was.
    const duration round =
        found.rounds > 0 ? mean_round() : std::max(pair_.elapsed(), pair_.shortest_round());
    if (const std::uint64_t needed = judge_.rounds_needed(); needed > 0)
      found.needed_s = found.elapsed_s + to_seconds(round) * static_cast<double>(needed - found.rounds);
    return found;
  }

  analysis::regression_limits limits_;
  duration most_;
  bool is_quiet_;
  duration progress_period_;
  pairing pair_;
  analysis::duel_judge judge_;
  duration rounds_took_{};
  time_point next_progress_;
};

/// At the same time, so that neither has had longer to settle.
void start_servers(versus_options& options, random_source& random) {
  if (!options.builds[0].run.server) return;
  const std::array<std::size_t, 2> order = random_order(random);
  for (const std::size_t side : order) options.builds[side].run.server->launch(options.builds[side].run.plan);
  for (const std::size_t side : order) options.builds[side].run.server->start(options.builds[side].run.plan);
}

}  // namespace

exit_code run_versus(const context& call, versus_options options) {
  const run_options& first = options.builds[0].run;
  random_source random(first.has_own_seed ? first.plan.seed : std::random_device()());
  const stopwatch starting;
  start_servers(options, random);
  duel_runner rounds(call, std::move(options), random, starting.elapsed());

  std::string failure;
  try {
    rounds.run();
  } catch (const setup_error& problem) {
    if (!rounds.has_measured()) throw;
    failure = problem.what();
  }
  std::vector<metrics::run_result> runs = rounds.take_results(failure);
  call.out.print_duel(runs);
  call.out.write_runs(runs);
  call.out.finish(failure);
  if (!runs.back().has_started()) return exit_code_for(runs);
  try {
    rounds.new_job().conclude(runs.back(), [&](int code) {
      const int final_code = note_script_exit(runs, code);
      call.out.write_runs(runs);
      return final_code;
    });
  } catch (const setup_error& problem) {
    runs.back().failure = secrets::mask_text(problem.what());
    call.out.write_runs(runs);
    throw;
  }
  return exit_code_for(runs);
}

}  // namespace cowrk::app
