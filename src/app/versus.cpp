#include "app/versus.hpp"

#include <random>

#include "analysis/duel_judge.hpp"
#include "analysis/shared_servers.hpp"
#include "analysis/slice_length.hpp"
#include "app/pairing.hpp"
#include "app/script_exit.hpp"
#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "core/errors.hpp"
#include "report/versus_report.hpp"
#include "secrets/filter.hpp"
#include "text/number_format.hpp"

namespace cowrk::app {
namespace {

/// As a multiple of the usual one.
constexpr int long_round = 5;

/// The rounds of one comparison.
class duel_runner {
 public:
  duel_runner(const context& call, versus_options options, random_source random, duration spent)
      : limits_(options.limits),
        most_(options.most),
        is_quiet_(options.is_quiet),
        owes_long_round_(!options.round && options.builds[0].run.server),
        progress_period_(options.builds[0].run.progress_period.value_or(most_ / 100)),
        pair_(call, std::move(options), random, spent),
        judge_(limits_, pair_.traits()) {}

  /// Until it can tell, or the time is up, or a signal comes. Throws a setup_error if a server fails.
  void run() {
    was_cut_ = !pair_.calibrate();
    if (was_cut_) return;
    judge_ = {limits_, pair_.traits()};
    while (wants_round() && pair_.elapsed() + mean_round() < most_) {
      const stopwatch round;
      const bool is_long = wants_long_round();
      const duration usual = pair_.usual_round();
      was_cut_ = !pair_.run_round(
          is_long ? std::clamp((most_ - pair_.elapsed()) / 2, usual, long_round * usual) : usual);
      if (was_cut_) break;
      judge_.add_round(pair_.builds()[0].round(), pair_.builds()[1].round(), is_long);
      owes_long_round_ = owes_long_round_ && !is_long;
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
    const double sent = judge_.has_passed() ? share_of_lists_sent() : 1;
    std::vector<metrics::run_result> runs;
    runs.push_back(pair_.builds()[0].take_total(""));
    runs.push_back(pair_.builds()[1].take_total(failure));
    runs[0].variant = {{"build", "old"}};
    metrics::run_result& judged = runs[1];
    judged.variant = {{"build", "new"}};
    judged.failure = secrets::mask_text(failure);
    std::vector<metrics::check_verdict> findings = judge_.findings();
    metrics::duel& found = judged.versus.emplace(summary());
    const double shared = std::max(note_shared_load(runs, 0), note_shared_load(runs, 1));
    if (std::optional<metrics::check_verdict> missed = analysis::judge_shared_share(shared, limits_)) {
      findings.push_back(std::move(*missed));
      found.needed_s = 0;
    } else if (std::optional<metrics::check_verdict> shortcoming = analysis::shortcoming_of(runs[0])) {
      findings.push_back(std::move(*shortcoming));
      found.needed_s = std::max(found.needed_s, 5 * to_seconds(most_));
    }
    // What a build has done in a round that was cut off is not in the verdicts.
    if (was_cut_ && (interrupted || judge_.has_passed())) {
      findings.push_back({"the last round ends", metrics::verdict::undecided,
                          interrupted ? "a signal came" : "the time was up", metrics::check_source::versus});
      if (judge_.has_passed()) found.needed_s = std::max(found.needed_s, 2 * found.elapsed_s);
    }
    std::ranges::move(judge_.warnings(), std::back_inserter(judged.warnings));
    if (sent < 1)
      judged.warnings.push_back(fmt::format(
          "only the first {} of the targets or rows were sent; --order random takes a fair sample",
          format_share(sent)));
    judged.checks.insert(judged.checks.begin(), findings.begin(), findings.end());
    mask_result(judged);
    return runs;
  }

  [[nodiscard]] bool has_measured() const { return pair_.has_measured(); }
  job& new_job() { return pair_.builds()[1].prepared; }

 private:
  /// A regression ends it at once, but a pass may only have missed what comes later.
  bool wants_round() {
    if (!judge_.has_passed()) return !judge_.is_settled();
    return owes_long_round_ || share_of_lists_sent() < 1;
  }

  /// The first one comes by half time, so that a late pass has had it too.
  [[nodiscard]] bool wants_long_round() const {
    if (!owes_long_round_) return judge_.doubts_long_rounds();
    return judge_.has_passed() || pair_.elapsed() + mean_round() > most_ / 2;
  }

  /// Returns its share of that build's load.
  double note_shared_load(std::vector<metrics::run_result>& runs, std::size_t side) {
    const net::host_port& rival = pair_.builds()[1 - side].prepared.plan.url.server;
    const double share = analysis::shared_share_of(runs[side], runs[1 - side], rival.text());
    if (share > 0)
      runs[side].warnings.push_back(analysis::describe_shared_share(share) + ", and are in the totals");
    return share;
  }

  double share_of_lists_sent() {
    return std::max(pair_.builds()[0].share_of_lists_sent(), pair_.builds()[1].share_of_lists_sent());
  }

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
  bool owes_long_round_;
  duration progress_period_;
  pairing pair_;
  analysis::duel_judge judge_;
  duration rounds_took_{};
  time_point next_progress_;
  bool was_cut_ = false;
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
