#include "analysis/duel_judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks.hpp"
#include "text/number_format.hpp"

namespace cowrk::analysis {
namespace {

using metrics::paired_figure;
using metrics::verdict;

/// No interval is bounded sooner, so nothing is given up for lack of data until then.
constexpr std::uint64_t fewest_rounds = 5;
constexpr double notable_worsening = 0.05;

std::string percent_of(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

/// Only a miss on one side of an interval is a false alarm, so all of them together have a chance of 1 in
/// 100.
double risk_for(const std::vector<limited_figure>& figures) {
  const auto judged =
      std::ranges::count_if(figures, [](const limited_figure& each) { return each.limit.has_value(); });
  return 0.02 / std::max(static_cast<double>(judged), 2.0);
}

paired_figure::unit unit_of(const metrics::figure& figure) {
  if (figure.is_rate()) return paired_figure::unit::per_second;
  return figure.is_time() ? paired_figure::unit::microseconds : paired_figure::unit::bytes;
}

/// The limit, on the scale of the worsening.
double threshold_of(const paired_figure& figure) {
  const double limit = figure.limit.value_or(0);
  return figure.higher_is_better() ? -std::log(std::max(1 - limit, 1e-9)) : std::log1p(limit);
}

/// The least change that the figure can show, in its unit.
double step_of(const metrics::figure& figure, const metrics::run_result& run) {
  if (figure.is_rate()) return 1 / std::max(run.duration_s, 1e-9);
  return figure.statistic.percentile ? 1 : 1e-3;
}

/// Users who pause between requests may fit as many into a slice although each took longer. This is what the
/// latencies say of the rate, by Little's law, on the scale of the worsening.
double expected_loss_of_rate(const metrics::run_result& of_old, const metrics::run_result& of_new,
                             std::uint64_t users) {
  const double added_s = (of_new.latency.mean() - of_old.latency.mean()) / 1e6;
  return std::log1p(std::max(added_s * of_old.rate() / static_cast<double>(users), -0.999));
}

failure_growth::failures bad_outcomes_of(const metrics::run_result& run) {
  const std::uint64_t bad = std::max(metrics::error_count(run), run.errors.connect);
  return {bad, run.outcomes[metrics::outcome::good] + bad};
}

failure_growth::failures failed_checks_of(const metrics::run_result& run) {
  failure_growth::failures all;
  for (const metrics::check_tally& each : run.scenario_checks) {
    all.count += each.failed;
    all.out_of += each.passed + each.failed;
  }
  return all;
}

metrics::check_verdict finding_of(std::string_view what, const failure_growth& growth, bool is_last_look) {
  const auto counted = [](const failure_growth::failures& side) {
    return fmt::format("{} of {}", side.count, side.out_of);
  };
  return {fmt::format("no more {}", what), growth.judge(is_last_look),
          fmt::format("{}, against {}", counted(growth.of_new()), counted(growth.of_old())),
          metrics::check_source::versus, growth.of_new().share()};
}

}  // namespace

std::string describe_change(const metrics::ratio_estimate& change) {
  if (!change.is_bounded()) return percent_of(change.ratio) + ", with too few rounds for an interval";
  return fmt::format("{}, from {} to {}", percent_of(change.ratio), percent_of(change.low),
                     percent_of(change.high));
}

duel_judge::duel_judge(regression_limits limits, load_traits load) : limits_(std::move(limits)), load_(load) {
  choose_figures();
}

void duel_judge::choose_figures() {
  wanted_ = figures_for(limits_, load_);
  risk_ = risk_for(wanted_);
  evidence_.resize(wanted_.size());
  figures_.resize(wanted_.size());
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    figures_[i].name = wanted_[i].wanted.text;
    figures_[i].limit = wanted_[i].limit;
    if (rounds_ == 0) figures_[i].measured_in = unit_of(wanted_[i].wanted.figure);
  }
}

/// It takes totals, since a median of the slices would hide a pause that hits only some of them.
void duel_judge::add_round(const metrics::run_result& of_old, const metrics::run_result& of_new,
                           bool is_long) {
  if (rounds_ == 0) load_.has_token_times = of_old.tpot.count() > 0;
  if (of_old.generator().saturated) ++saturated_rounds_;
  load_.is_saturated = 2 * saturated_rounds_ > rounds_ + 1;
  choose_figures();
  ++rounds_;
  bad_outcomes_.add_round(bad_outcomes_of(of_old), bad_outcomes_of(of_new));
  failed_checks_.add_round(failed_checks_of(of_old), failed_checks_of(of_new));
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    measure(i, of_old, of_new, is_long);
    figures_[i].state = judge(i);
  }
}

void duel_judge::measure(std::size_t index, const metrics::run_result& of_old,
                         const metrics::run_result& of_new, bool is_long) {
  paired_figure& figure = figures_[index];
  const finding before = look_up(wanted_[index].wanted, of_old);
  const finding after = look_up(wanted_[index].wanted, of_new);
  const std::string& problem = before.problem.empty() ? after.problem : before.problem;
  if (!problem.empty()) evidence_[index].problem = problem;
  const metrics::figure& measured = before.wanted.figure;
  // A rate that has fallen to nothing must count, or a build that stops would be judged by its good rounds.
  if (!problem.empty() || !before.measured || (!after.measured && !measured.is_rate())) return;
  if (before.is_own_metric) figure.measured_in = paired_figure::unit::plain;

  const double step = step_of(measured, of_old);
  const double old_value = std::max(before.measured->value, step / 2);
  const double new_value = std::max(after.measured ? after.measured->value : 0, step / 2);
  const double sign = figure.higher_is_better() ? -1 : 1;
  const double sample = sign * std::log(new_value / old_value);
  // A histogram keeps three digits.
  double resolution = std::max(step / old_value / 2, 0.0005);
  if (measured.is_rate() && load_.looping_users > 0)
    resolution = std::max(resolution, expected_loss_of_rate(of_old, of_new, load_.looping_users) - sample);
  metrics::confidence_sequence& worsening = evidence_[index].all_rounds;
  worsening.add(sample, resolution);
  if (is_long) evidence_[index].long_rounds.add(sample, resolution);
  const double middle = sign * worsening.mean();
  const double radius = worsening.radius(risk_);
  metrics::ratio_estimate so_far{std::exp(middle)};
  // Any wider, and it says nothing.
  if (radius < 10) so_far = {so_far.ratio, std::exp(middle - radius), std::exp(middle + radius)};
  figure.pairs.push_back({rounds_, old_value, new_value, so_far});
}

verdict duel_judge::judge(std::size_t index) const {
  const auto& [all, long_ones, problem] = evidence_[index];
  if (all.count() == 0 && rounds_ > 0) return verdict::no_data;
  if (!figures_[index].limit) return verdict::undecided;
  const double threshold = threshold_of(figures_[index]);
  for (const metrics::confidence_sequence* each : {&all, &long_ones}) {
    const double low = each->mean() - each->radius(risk_);
    if (low > threshold || (is_time_up_ && each->mean() > threshold && low > 0)) return verdict::failed;
  }
  const bool is_within = all.mean() + all.radius(risk_) < threshold && long_ones.mean() <= threshold;
  return is_within ? verdict::passed : verdict::undecided;
}

/// The speed of its failures is no measure for the new one.
bool duel_judge::is_old_broken() const {
  return rounds_ > 0 && (bad_outcomes_.of_old().share() > 0.5 || bad_outcomes_.of_old().out_of == 0);
}

std::vector<metrics::check_verdict> duel_judge::findings() const {
  std::vector<metrics::check_verdict> found;
  if (is_old_broken()) {
    const failure_growth::failures& bad = bad_outcomes_.of_old();
    return {{"the old build works", verdict::no_data,
             bad.out_of > 0 ? format_share(bad.share()) + " of its outcomes were bad" : "it answered nothing",
             metrics::check_source::versus}};
  }
  for (std::size_t i = 0; i < figures_.size(); ++i) {
    const paired_figure& figure = figures_[i];
    if (!figure.limit) continue;
    const auto& [all, long_ones, problem] = evidence_[i];
    metrics::check_verdict& added = found.emplace_back(metrics::check_verdict{
        fmt::format("{} {} by at most {:g}%", figure.name, figure.higher_is_better() ? "falls" : "rises",
                    100 * *figure.limit),
        figure.state, problem.empty() ? "no data" : "no data: " + problem, metrics::check_source::versus});
    if (figure.pairs.empty()) continue;
    added.observed = describe_change(figure.estimate());
    added.value = figure.estimate().ratio;
    if (long_ones.mean() > threshold_of(figure))
      added.observed +=
          fmt::format("; {} in the long rounds",
                      percent_of(std::exp(figure.higher_is_better() ? -long_ones.mean() : long_ones.mean())));
  }
  if (rounds_ > 0) found.push_back(finding_of("bad outcomes", bad_outcomes_, is_time_up_));
  if (failed_checks_.of_old().out_of + failed_checks_.of_new().out_of > 0)
    found.push_back(finding_of("failed checks", failed_checks_, is_time_up_));
  return found;
}

std::vector<std::string> duel_judge::warnings() const {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < figures_.size(); ++i) {
    const metrics::confidence_sequence& worsening = evidence_[i].all_rounds;
    if (!figures_[i].limit && worsening.mean() - worsening.radius(risk_) > notable_worsening)
      found.push_back(fmt::format("{} is worse ({}), but --max-regression gives it no limit",
                                  figures_[i].name, describe_change(figures_[i].estimate())));
  }
  return found;
}

bool duel_judge::has_passed() const {
  return rounds_ >= fewest_rounds && std::ranges::all_of(findings(), &metrics::check_verdict::passed);
}

bool duel_judge::doubts_long_rounds() const {
  for (std::size_t i = 0; i < figures_.size(); ++i) {
    if (figures_[i].limit && evidence_[i].long_rounds.mean() > threshold_of(figures_[i])) return true;
  }
  return false;
}

bool duel_judge::is_settled() const {
  const std::vector<metrics::check_verdict> found = findings();
  const auto has = [&](verdict state) {
    return std::ranges::count(found, state, &metrics::check_verdict::state) > 0;
  };
  return has(verdict::failed) || (rounds_ >= fewest_rounds && !has(verdict::undecided));
}

void duel_judge::take_last_look() {
  if (is_settled()) return;
  is_time_up_ = true;
  for (std::size_t i = 0; i < figures_.size(); ++i) figures_[i].state = judge(i);
}

std::uint64_t duel_judge::rounds_needed() const {
  if (is_settled() || is_old_broken()) return 0;
  // Rare failures take twice the time to show twice as many.
  std::uint64_t needed = rounds_ < fewest_rounds ? 2 * fewest_rounds : 0;
  for (const failure_growth* each : {&bad_outcomes_, &failed_checks_}) {
    if (each->judge(true) == verdict::undecided)
      needed = std::max(needed, rounds_ * std::max<std::uint64_t>(12 / each->of_new().count, 2));
  }
  for (std::size_t i = 0; i < figures_.size(); ++i) {
    const metrics::confidence_sequence& worsening = evidence_[i].all_rounds;
    if (!figures_[i].limit || figures_[i].state != verdict::undecided || worsening.count() < 2) continue;
    const double threshold = threshold_of(figures_[i]);
    const double room = worsening.mean() > threshold ? worsening.mean() : threshold - worsening.mean();
    const std::uint64_t count = worsening.count_for(std::max({room, threshold / 4, 0.001}), risk_);
    needed = std::max(needed, count * rounds_ / worsening.count());
  }
  return std::max(needed, rounds_ + rounds_ / 2);
}

}  // namespace cowrk::analysis
