#include "app/pairing.hpp"

#include "analysis/slice_length.hpp"
#include "app/server_under_test.hpp"

namespace cowrk::app {
namespace {

using namespace std::chrono_literals;

/// A slice is at most this part of the time, which leaves room for the fewest rounds that can decide.
constexpr int fewest_slices = 24;
constexpr int most_trials = 4;
/// The share of their CPUs by which the servers may differ while they have no load.
constexpr double most_use_at_rest = 0.02;
/// The time of a child that has ended comes in ticks of half this.
constexpr double least_known_cpu_s = 0.02;

/// C++ scenarios share their globals, and only one run can attach to a device with XDP.
bool may_load_at_once(const run_options& run) {
  return run.server && run.plan.rate > 0 && !std::holds_alternative<cpp_scenarios>(run.workload) &&
         run.plan.executor.kind != io::executor_kind::xdp;
}

/// At a round rate, one server's requests could all coincide with the kernel's tick, and be charged for it.
/// So the arrivals drift by one tick in each round, now ahead and now behind.
double detuned(double rate, duration length, std::uint64_t round) {
  const double drift = std::min(to_seconds(4ms) / to_seconds(length), 0.01);
  return rate * (round % 2 == 0 ? 1 + drift : 1 - drift);
}

}  // namespace

std::array<std::size_t, 2> random_order(random_source& random) {
  const std::size_t first = random() >> 63U;
  return {first, 1 - first};
}

pairing::pairing(const context& call, versus_options options, random_source random, duration spent)
    : random_(random),
      most_(options.most),
      round_(options.round.value_or(std::min<duration>(1s, most_ / 20))),
      warmup_(options.builds[0].run.plan.warmup),
      rate_(options.builds[0].run.plan.rate),
      has_own_shape_(options.has_own_shape),
      may_load_at_once_(may_load_at_once(options.builds[0].run)),
      builds_{contender(call, std::move(options.builds[0])), contender(call, std::move(options.builds[1]))},
      started_at_(clock::now() - spent) {}

analysis::load_traits pairing::traits() const {
  const engine::plan& plan = builds_[0].prepared.plan;
  const auto is_measured = [](const contender& each) { return each.prepared.server->is_measured(); };
  const bool is_paced = plan.paced() || (plan.has_own_rates && !plan.has_own_closed_loops);
  const bool loops = !is_paced && !has_own_shape_ && !is_endless_;
  return {.is_paced = is_paced,
          .measures_server = restarts() && std::ranges::all_of(builds_, is_measured),
          .is_endless = is_endless_,
          .looping_users = loops ? plan.connections * plan.streams * plan.pipeline : 0};
}

metrics::duel pairing::describe() const {
  return {.old_name = builds_[0].name,
          .new_name = builds_[1].name,
          .restarts = restarts(),
          .at_once = at_once_,
          .pauses = pauses_,
          .slice_pairs = slice_pairs_,
          .slice_s = to_seconds(slice_.value_or(0s)),
          .longest_round_s = to_seconds(longest_round_),
          .elapsed_s = to_seconds(elapsed())};
}

std::optional<pairing::both_results> pairing::run_pair(std::optional<duration> length, purpose use) {
  const contender::slice_order order{length, random_() >> 1U, numbers_used_, started_at_ + most_,
                                     use == purpose::own_warmup};
  const std::array<std::size_t, 2> sides = random_order(random_);
  std::array<std::optional<metrics::run_result>, 2> slices;
  if (at_once_) {
    const double rate = detuned(rate_, length.value_or(1s), rounds_);
    for (contender& each : builds_) each.prepared.plan.rate = rate;
    const auto player = [&](std::size_t side) {
      return [&, side](duet::part& own) { slices[side] = builds_[side].run_slice(order, &own); };
    };
    // Half a gap apart, so that neither's requests wait behind the other's.
    duet::play(player(sides[0]), player(sides[1]), from_seconds(0.5 / std::max(rate, 10.0)));
  } else {
    for (const std::size_t side : sides) {
      if (use == purpose::measurement && !pauses_) builds_[side].end_rest();
      slices[side] = builds_[side].run_slice(order);
      if (!slices[side]) break;
    }
  }
  std::optional<metrics::run_result>& of_old = slices[0];
  std::optional<metrics::run_result>& of_new = slices[1];
  if (!of_old || !of_new) return std::nullopt;
  numbers_used_ = std::max({numbers_used_, of_old->numbers_used, of_new->numbers_used});
  return both_results{std::move(*of_old), std::move(*of_new)};
}

double pairing::shortfall_of(const both_results& trial) const {
  double shortfall = 0;
  for (const metrics::run_result& each : trial) {
    // A longer slice would not mend a build that fails.
    if (each.outcomes.bad() + each.errors.connect <= each.outcomes[metrics::outcome::good])
      shortfall = std::max(shortfall, analysis::shortfall_of(each, builds_[0].prepared.users(each)));
  }
  return shortfall;
}

bool pairing::calibrate() {
  if (has_own_shape_) return true;
  const duration longest =
      std::max<duration>(std::chrono::floor<std::chrono::milliseconds>(most_ / fewest_slices), 1ms);
  duration length = std::min(analysis::shortest_slice(builds_[0].prepared.plan.connections), longest);
  bool fit_together = false;
  for (int trial = 0; trial < most_trials && (trial == 0 || length < longest); ++trial) {
    slice_ = length;
    const std::optional<both_results> tried = run_pair(length, purpose::trial);
    if (!tried) return false;
    const bool turns_endless = !is_endless_ && analysis::is_endless(tried->front());
    if (turns_endless) {
      is_endless_ = true;
      for (contender& each : builds_) each.stop_draining();
    }
    fit_together = may_load_at_once_ && analysis::fit_together(tried->front(), tried->back(),
                                                               builds_[0].prepared.server->cpu_count());
    const double shortfall = shortfall_of(*tried);
    if (shortfall <= 1 && !turns_endless) break;
    // The events of that trial came during its drain too.
    const duration wanted = turns_endless
                                ? std::max(from_seconds(shortfall * tried->front().duration_s), round_)
                                : from_seconds(1.1 * shortfall * to_seconds(length));
    length = std::min<duration>(std::chrono::ceil<std::chrono::milliseconds>(wanted), longest);
  }
  at_once_ = fit_together;
  slice_ = at_once_ ? std::max(length, round_) : length;
  return true;
}

void pairing::release_servers() {
  for (contender& each : builds_) {
    if (restarts()) each.prepared.server->release();
  }
}

bool pairing::restart() {
  release_servers();
  for (contender& each : builds_) each.prepared.server->stop();
  const std::array<std::size_t, 2> order = random_order(random_);
  for (const std::size_t side : order) builds_[side].prepared.server->launch(builds_[side].prepared.plan);
  return std::ranges::all_of(order, [&](std::size_t side) {
    return builds_[side].prepared.server->start(builds_[side].prepared.plan, started_at_ + most_);
  });
}

/// With one length for all, users in step would be cut off at the same point each time, and the error of
/// that would never average out.
std::optional<duration> pairing::next_slice() {
  if (!slice_ || at_once_) return slice_;
  return from_seconds(to_seconds(*slice_) * (0.75 + random_.fraction() / 2));
}

bool pairing::measure_for(duration length) {
  const stopwatch measuring;
  do {
    std::optional<both_results> pair = run_pair(next_slice(), purpose::measurement);
    if (!pair) return false;
    ++slice_pairs_;
    for (std::size_t side = 0; side < builds_.size(); ++side) builds_[side].count(std::move((*pair)[side]));
  } while (measuring.elapsed() < length);
  longest_round_ = std::max(longest_round_, measuring.elapsed());
  return true;
}

/// Such work slows the other build's slices as much as its own, and so would cancel out of the ratios.
bool pairing::one_works_at_rest() const {
  if (!restarts()) return false;
  const contender::rest& of_old = builds_[0].rested();
  const contender::rest& of_new = builds_[1].rested();
  const double capacity_s = std::max(of_old.length_s, of_new.length_s) *
                            static_cast<double>(builds_[0].prepared.server->cpu_count());
  return std::abs(of_new.cpu_s - of_old.cpu_s) > std::max(most_use_at_rest * capacity_s, least_known_cpu_s);
}

bool pairing::run_round(duration length) {
  if (rounds_ > 0 && restarts() && !restart()) return false;
  const auto brief = std::min<duration>({slice_.value_or(100ms), 100ms, round_ / 10});
  if ((rounds_ == 0 || restarts()) && !(warmup_ > duration::zero() ? run_pair(warmup_, purpose::own_warmup)
                                                                   : run_pair(brief, purpose::trial)))
    return false;
  const std::uint64_t pairs_before = slice_pairs_;
  if (!measure_for(length)) return false;
  if (!pauses_ && one_works_at_rest()) {
    pauses_ = true;
    for (contender& each : builds_) each.pause_at_rest();
    // A paused server's timers run on, and fire when it resumes. Longer slices make that a smaller part.
    if (slice_) slice_ = std::max(*slice_, round_ / 4);
    // The round's figures are wrong, but a bad outcome must not be forgotten.
    if (builds_[1].round().outcomes.bad() == 0) {
      for (contender& each : builds_) each.drop_round();
      slice_pairs_ = pairs_before;
      if (!measure_for(length)) return false;
    }
  }
  ++rounds_;
  return true;
}

}  // namespace cowrk::app
