#include "analysis/duel_judge.hpp"

#include <cowrk/random.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "analysis/slice_length.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::duel_judge_test {

using metrics::verdict;
using enum metrics::outcome;

double normal(random_source& random) {
  const double radius = std::sqrt(-2 * std::log1p(-random.fraction()));
  return radius * std::cos(2 * std::numbers::pi * random.fraction());
}

/// A machine whose speed changes in bursts of seconds, and builds whose starts differ.
class noisy_machine {
 public:
  noisy_machine(std::uint64_t seed, double start_spread) : random_(seed), start_spread_(start_spread) {}

  /// The time that each build took for the same work, in one round of slices.
  std::pair<double, double> round(double slowdown) {
    const std::array<double, 2> costs{std::exp(start_spread_ * normal(random_)),
                                      (1 + slowdown) * std::exp(start_spread_ * normal(random_))};
    std::array<double, 2> times{};
    for (int pair = 0; pair < 20; ++pair) {
      const std::size_t first = random_() >> 63U;
      for (const std::size_t side : {first, 1 - first}) times.at(side) += costs.at(side) * slice();
    }
    return {times[0], times[1]};
  }

 private:
  double slice() {
    if (random_.fraction() < 0.02) burst_ = random_.fraction() < 0.5 ? 1 : 1 + 2 * random_.fraction();
    const double pause = random_.fraction() < 0.003 ? 5 * random_.fraction() : 0;
    return burst_ * (0.85 + 0.3 * random_.fraction()) + pause;
  }

  random_source random_;
  double start_spread_;
  double burst_ = 1;
};

metrics::run_result measured(double cost, std::uint64_t bad = 0, std::uint64_t all = 1000) {
  metrics::run_result run;
  run.duration_s = cost;
  test::add_arrivals(run, good, all - bad);
  test::add_arrivals(run, wrong, bad);
  run.server = {.cpu_time_s = cost, .peak_memory_bytes = 1};
  run.relate_server_use();
  return run;
}

analysis::duel_judge judge_of(std::string_view limits,
                              analysis::load_traits load = {.measures_server = true}) {
  analysis::regression_limits parsed;
  analysis::add_limits(limits, parsed);
  return {parsed, load};
}

verdict overall(const analysis::duel_judge& judge) {
  const std::vector<metrics::check_verdict> found = judge.findings();
  if (std::ranges::count(found, verdict::failed, &metrics::check_verdict::state) > 0) return verdict::failed;
  return std::ranges::all_of(found, &metrics::check_verdict::passed) ? verdict::passed : verdict::undecided;
}

/// Looks after every round, as `versus` does. `round` adds one.
template <class Round>
verdict play(analysis::duel_judge& judge, Round round, std::uint64_t most = 50) {
  while (!judge.is_settled() && judge.rounds() < most) round();
  judge.take_last_look();
  return overall(judge);
}

std::map<verdict, int> verdicts(int trials, std::string_view limits, double slowdown, double start_spread) {
  std::map<verdict, int> counts;
  const analysis::duel_judge fresh = judge_of(limits);
  for (int seed = 0; seed < trials; ++seed) {
    noisy_machine machine(static_cast<std::uint64_t>(seed), start_spread);
    analysis::duel_judge judge = fresh;
    ++counts[play(judge, [&] {
      const auto [before, after] = machine.round(slowdown);
      judge.add_round(measured(before), measured(after));
    })];
  }
  return counts;
}

TEST_CASE("versus raises a false alarm in under 1 of 100 comparisons, though it looks after every round") {
  // With a limit of zero, every miss of an interval is an alarm, and hardly a comparison ends early.
  const double start_spread = GENERATE(0.0, 0.05);
  const int alarms = verdicts(1000, "cpu=0%", 0, start_spread)[verdict::failed];
  CAPTURE(start_spread, alarms);
  CHECK(alarms < 10);
}

TEST_CASE("versus passes under 1 in 100 of the builds that are just over the limit") {
  CHECK(verdicts(500, "cpu=5%", 0.0501, 0.02)[verdict::passed] < 5);
}

TEST_CASE("versus decides plain cases in spite of bursts and of starts that differ") {
  std::map<verdict, int> same = verdicts(100, "rate=10%", 0, 0.01);
  CHECK((same[verdict::passed] >= 95 && same[verdict::failed] == 0));
  std::map<verdict, int> slower = verdicts(100, "rate=5%", 0.1, 0.01);
  CHECK((slower[verdict::failed] >= 95 && slower[verdict::passed] == 0));
}

TEST_CASE("a confidence sequence holds the mean at every look, as often as it says") {
  int misses = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    random_source random(seed);
    metrics::confidence_sequence mean;
    while (mean.count() < 200 && std::abs(mean.mean() - 3) <= mean.radius(0.05))
      mean.add(3 + normal(random), 0);
    misses += mean.count() < 200 ? 1 : 0;
  }
  CHECK(misses < 100);
  CHECK(misses > 30);
}

TEST_CASE("steady rounds decide after five, and only the end settles for less") {
  const auto rounds_of = [](analysis::duel_judge& judge, double middle, double swing, std::uint64_t most) {
    return play(
        judge,
        [&] { judge.add_round(measured(1), measured(middle + (judge.rounds() % 2 == 0 ? swing : -swing))); },
        most);
  };
  analysis::duel_judge judge = judge_of("cpu=5%");
  CHECK(rounds_of(judge, 1, 0, 50) == verdict::passed);
  CHECK(judge.rounds() == 5);
  CHECK(judge.rounds_needed() == 0);

  judge = judge_of("cpu=5%");
  CHECK(rounds_of(judge, 1.055, 0.02, 20) == verdict::failed);
  CHECK(judge.rounds() == 20);

  judge = judge_of("cpu=5%");
  CHECK(rounds_of(judge, 1.03, 0.05, 20) == verdict::undecided);
  const std::uint64_t needed = judge.rounds_needed();
  judge = judge_of("cpu=5%");
  CHECK(rounds_of(judge, 1.03, 0.05, 1000) == verdict::passed);
  CHECK(judge.rounds() <= needed);
  CHECK(needed < judge.rounds() * 5 / 4);
}

TEST_CASE("short rounds cannot outvote the long ones") {
  analysis::duel_judge judge = judge_of("cpu=5%");
  while (judge.rounds() < 100) judge.add_round(measured(1), measured(1));
  REQUIRE(judge.has_passed());
  judge.add_round(measured(1), measured(1.1), true);
  CHECK(!judge.is_settled());
  SECTION("if those go on to be slower") {
    CHECK(play(judge, [&] { judge.add_round(measured(1), measured(1.1), true); }, 110) == verdict::failed);
    CHECK(judge.findings().front().observed.ends_with("; +10.0% in the long rounds"));
  }
  SECTION("unless that was chance") {
    judge.add_round(measured(1), measured(0.99), true);
    CHECK(judge.has_passed());
  }
}

TEST_CASE("a rate that ties does not pass while the latency says that it has fallen") {
  // Ten users who pause for 99 ms after each request.
  const auto with_latency = [](std::uint64_t microseconds, double seconds = 10) {
    metrics::run_result run = measured(seconds);
    run.latency = {};
    run.latency.record(microseconds);
    return run;
  };
  const auto outcome_with = [&](std::uint64_t microseconds) {
    analysis::duel_judge judge = judge_of("rate=5%", {.looping_users = 10});
    return play(judge, [&] { judge.add_round(with_latency(1000), with_latency(microseconds)); });
  };
  CHECK(outcome_with(17'000) == verdict::undecided);
  CHECK(outcome_with(2000) == verdict::passed);

  // Without pauses, the two agree, and nothing is held up.
  analysis::duel_judge judge = judge_of("rate=5%", {.looping_users = 10});
  CHECK(play(
            judge, [&] { judge.add_round(with_latency(100'000), with_latency(50'000, 5)); }, 5) ==
        verdict::passed);
}

TEST_CASE("a figure without a limit that is clearly worse gets a warning") {
  analysis::duel_judge judge = judge_of("rate=60%");
  CHECK(play(judge, [&] { judge.add_round(measured(1), measured(2)); }) == verdict::passed);
  REQUIRE(judge.warnings().size() == 1);
  CHECK(judge.warnings().front().starts_with("cpu is worse (+100.0%"));
}

TEST_CASE("slower tokens are a regression although the answers take as long") {
  const auto with_tpot = [](std::uint64_t microseconds) {
    metrics::run_result run = measured(1);
    run.facts.reads_events = run.facts.reads_tokens = true;
    run.ttft.record(1000);
    run.tpot.record(microseconds);
    return run;
  };
  analysis::duel_judge judge = judge_of("5%");
  CHECK(play(judge, [&] { judge.add_round(with_tpot(1000), with_tpot(2000)); }) == verdict::failed);
}

TEST_CASE("more bad outcomes are a regression, and as many are not") {
  const auto outcome_with = [](auto bad_in_round) {
    analysis::duel_judge judge = judge_of("cpu=5%");
    return play(judge, [&] {
      const auto [before, after] = bad_in_round(judge.rounds());
      judge.add_round(measured(1, before), measured(0.5, after));
    });
  };
  using counts = std::pair<std::uint64_t, std::uint64_t>;
  CHECK(outcome_with([](auto) { return counts(0, 1000); }) == verdict::failed);
  CHECK(outcome_with([](auto) { return counts(0, 1); }) == verdict::failed);
  CHECK(outcome_with([](auto round) { return counts(0, round % 4 == 0); }) == verdict::failed);
  CHECK(outcome_with([](auto) { return counts(20, 40); }) == verdict::failed);
  CHECK(outcome_with([](auto round) { return counts(0, round == 0); }) == verdict::undecided);
  CHECK(outcome_with([](auto) { return counts(20, 20); }) == verdict::passed);
  CHECK(outcome_with([](auto) { return counts(20, 0); }) == verdict::passed);
  CHECK(outcome_with([](auto) { return counts(900, 900); }) == verdict::undecided);

  int alarms = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    random_source random(seed);
    const auto burst = [&] { return random.fraction() < 0.1 ? random() % 100 : 0; };
    alarms += outcome_with([&](auto) { return counts{burst(), burst()}; }) == verdict::failed ? 1 : 0;
  }
  CHECK(alarms < 3);
}

TEST_CASE("more failed checks of a scenario are a regression") {
  analysis::duel_judge judge = judge_of("cpu=5%");
  metrics::run_result before = measured(1);
  metrics::run_result after = measured(1);
  before.scenario_checks = {{"paid", 100, 0}};
  after.scenario_checks = {{"paid", 90, 10}};
  CHECK(play(judge, [&] { judge.add_round(before, after); }) == verdict::failed);
}

TEST_CASE("a figure without data cannot pass") {
  analysis::duel_judge judge = judge_of("cpu=5%,pay.p99=5%");
  CHECK(play(judge, [&] { judge.add_round(measured(1), measured(1)); }) == verdict::undecided);
  CHECK(judge.rounds() == 5);
}

TEST_CASE("a bare limit judges the figures that can show a slower build") {
  const auto judged = [](std::string_view limits, analysis::load_traits load) {
    std::string names;
    const analysis::duel_judge judge = judge_of(limits, load);
    for (const metrics::paired_figure& each : judge.figures()) {
      if (each.limit) names += fmt::format("{}={:g} ", each.name, 100 * *each.limit);
    }
    return names;
  };
  CHECK(judged("5%", {.measures_server = true}) == "rate=5 p50=5 ");
  CHECK(judged("5%", {.is_paced = true, .measures_server = true}) == "rate=10 p50=5 cpu=5 ");
  CHECK(judged("5%", {.measures_server = true, .is_saturated = true}) == "rate=5 p50=5 cpu=5 ");
  CHECK(judged("5%", {.is_endless = true}) == "events.per_second=5 event_gap.p50=5 ");
  CHECK(judged("cpu=2%, p99=10%", {.measures_server = true}) == "p99=10 cpu=2 ");
  CHECK(judged("5%,median=1%,memory=9%", {}) == "rate=5 p50=1 memory=9 ");
}

TEST_CASE("a slice must hold enough requests, and most iterations whole") {
  CHECK(analysis::shortfall_of(measured(1, 0, 25), 1) == 2);
  CHECK(analysis::shortfall_of(measured(1, 0, 500), 100) == 2);
  metrics::run_result flow = measured(1);
  flow.iterations = 100;
  flow.finished_iterations = 60;
  CHECK(analysis::shortfall_of(flow, 1) == 2);
}

TEST_CASE("only light loads are sent at once") {
  const auto fit = [](double server_cpu, double generator_cpu, std::size_t cpus) {
    metrics::run_result run = measured(1);
    run.server.cpu = server_cpu;
    run.server_cpus = "0";
    run.workers = {{.cpu = generator_cpu, .busy = 1}};
    return analysis::fit_together(run, run, cpus);
  };
  CHECK(fit(0.2, 0.2, 1));
  CHECK(!fit(0.3, 0.1, 1));
  CHECK(fit(0.3, 0.1, 2));
  CHECK(!fit(0.1, 0.3, 2));
}

}  // namespace cowrk::duel_judge_test
