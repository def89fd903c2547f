#include <cowrk/random.hpp>

#include <cmath>
#include <numbers>

#include "analysis/comparison.hpp"
#include "metrics/figures.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::regression_gate_test {

using enum metrics::outcome;
using test::add_arrivals;

using runs = std::vector<metrics::run_result>;

void fill(metrics::tally& tally, double responses, double latency_us, double error_share = 0) {
  tally = {};
  const auto errors = static_cast<std::uint64_t>(responses * error_share);
  add_arrivals(tally, good, static_cast<std::uint64_t>(responses) - errors);
  add_arrivals(tally, wrong, errors, 500);
  if (tally.requests.responses > 0) tally.latency.record(static_cast<std::uint64_t>(latency_us));
}

runs at_rates(const std::vector<double>& rates) {
  runs made(rates.size());
  for (std::size_t i = 0; i < rates.size(); ++i) {
    made[i].duration_s = 1;
    fill(made[i], rates[i], 500);
  }
  return made;
}

/// Steady runs, each with a step, a target and a check.
runs with_parts(std::size_t count) {
  runs made = at_rates(std::vector<double>(count, 1000));
  for (metrics::run_result& run : made) {
    run.steps = {{{}, "pay"}};
    run.targets = {{{}, "GET /cart?key=***~00aa11"}};
    fill(run.steps[0], 100, 500);
    fill(run.targets[0], 100, 500);
    run.scenario_checks = {{"paid", 100, 0}};
  }
  return made;
}

bool fails(const runs& before, const runs& after, std::string_view naming = "") {
  const std::vector<std::string> found = analysis::compare(before, after, 0.05).regressions;
  return std::any_of(found.begin(), found.end(),
                     [&](const std::string& line) { return line.find(naming) != std::string::npos; });
}

TEST_CASE("a new run that has failed by ending early is a regression") {
  runs after = at_rates({1000});
  after[0].cut_short = "a signal";
  CHECK_FALSE(fails(at_rates({1000}), after));
  after[0].checks = {{"errors=0", metrics::verdict::passed}};
  CHECK(fails(at_rates({1000}), after, "ended early"));
}

double normal(random_source& random) {
  const double radius = std::sqrt(-2 * std::log1p(-random.fraction()));
  return radius * std::cos(2 * std::numbers::pi * random.fraction());
}

TEST_CASE("a plain loss of throughput fails, however uneven the runs are") {
  CHECK(fails(at_rates({1000, 1010, 990}), at_rates({600, 660, 560})));
  CHECK(fails(at_rates({1000, 1010}), at_rates({600, 660})));
  CHECK(fails(at_rates({1000, 1010, 990}), at_rates({600, 660, 5})));
  CHECK(fails(at_rates({1000, 1010, 990, 1005, 995}), at_rates({1000, 1000, 800, 300, 600})));
  CHECK(fails(at_rates({1000, 1010, 990, 1005, 700}), at_rates({500, 510, 490, 505, 495})));
  CHECK(!fails(at_rates({1000, 1010, 990, 1005, 995}), at_rates({1000, 1010, 990, 1005, 700})));
  CHECK(!fails(at_rates({600, 660, 560}), at_rates({1000, 1010, 990})));
}

TEST_CASE("a loss over the limit that the noise hides is undecided") {
  const auto is_undecided = [](const runs& before, const runs& after) {
    return analysis::compare(before, after, 0.05).is_undecided();
  };
  const runs uneven = at_rates({1000, 11000});
  CHECK(is_undecided(uneven, at_rates({100, 110})));
  CHECK(is_undecided(uneven, at_rates({5600, 5700})));
  CHECK(!is_undecided(uneven, at_rates({5800, 5900})));
  CHECK(!is_undecided(uneven, at_rates({50000, 51000})));
  CHECK(!is_undecided(at_rates({1000, 1010}), at_rates({100, 110})));
  CHECK(!analysis::compare(uneven, at_rates({100, 110}), std::nullopt).is_undecided());

  runs failing = at_rates({100, 100});
  fill(failing[0], 100, 500, 0.02);
  CHECK(is_undecided(at_rates({100, 100}), failing));

  runs rare = with_parts(2);
  fill(rare[0].steps[0], 1, 500);
  rare[1].steps.clear();
  runs slower = rare;
  fill(slower[0].steps[0], 1, 5000);
  CHECK(is_undecided(rare, slower));
}

TEST_CASE("runs that broke down fail, be they most of the runs or one") {
  const runs good = with_parts(5);
  runs broken = good;
  for (metrics::run_result& run : broken) {
    fill(run, 1000, 500, 0.9);
    CHECK(fails(good, broken, "Errors"));
  }
  CHECK(fails(good, at_rates({1000, 1000, 0, 1000, 1000}), "no request got a response in 1 of 5"));
  CHECK(fails(at_rates({0}), at_rates({0})));
}

TEST_CASE("making a new run worse never turns a failure into a pass") {
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 180; ++seed) {
    random_source random(seed);
    const double noise = 0.1 * random.fraction();
    std::vector<std::array<double, 3>> figures(2 * (2 + seed % 9));
    for (auto& [rate, latency, errors] : figures) {
      rate = 1000 * std::exp(noise * normal(random));
      latency = 500 * std::exp(noise * normal(random));
      errors = noise * random.fraction() / 10;
    }
    runs before = at_rates(std::vector<double>(figures.size() / 2));
    runs after = before;
    for (std::size_t i = 0; i < figures.size(); ++i)
      fill((i % 2 == 0 ? before : after)[i / 2], figures[i][0], figures[i][1], figures[i][2]);
    const metrics::figure error_share = metrics::figure_named("errors").as_share();
    bool has_failed = false;
    for (int turn = 0; turn < 25; ++turn) {
      const std::size_t run = random() % after.size();
      auto& [rate, latency, errors] = figures[2 * run + 1];
      const double factor = 1 + std::pow(random.fraction(), 4) * 3;
      if (seed / 9 % 3 == 0) rate /= factor;
      if (seed / 9 % 3 == 1) latency *= factor;
      if (seed / 9 % 3 == 2) errors = std::min(1.0, errors * factor + 0.002);
      const double share = error_share.value_of(after[run]);
      fill(after[run], rate, latency, errors);
      // Rounding must not make the share of errors better.
      if (error_share.value_of(after[run]) < share) {
        --after[run].outcomes[good];
        ++after[run].outcomes[wrong];
      }
      const bool fails_now = fails(before, after);
      INFO("seed " << seed << ", turn " << turn);
      REQUIRE((fails_now || !has_failed));
      has_failed = fails_now;
    }
    failures += has_failed ? 1 : 0;
  }
  CHECK(failures > 120);
}

runs noisy(random_source& random, std::size_t count, std::size_t steps, double noise) {
  const auto draw = [&](metrics::tally& tally) {
    const double responses = 5000 * std::exp(noise * normal(random));
    const double latency = 500 * std::exp(noise * normal(random));
    fill(tally, responses, latency, 0.01 + 0.0014 * normal(random));
  };
  runs made = at_rates(std::vector<double>(count));
  for (metrics::run_result& run : made) {
    draw(run);
    for (std::size_t i = 0; i < steps; ++i)
      draw(run.steps.emplace_back(metrics::step{{}, std::to_string(i)}));
  }
  return made;
}

TEST_CASE("noise alone fails fewer than one comparison in a hundred, also with many steps") {
  for (const std::size_t count : {2, 3, 5, 10}) {
    for (const std::size_t steps : {0, 20}) {
      const int trials = steps == 0 ? 600 : 200;
      random_source random(count + steps);
      int alarms = 0;
      for (int i = 0; i < trials; ++i) {
        const double noise = 0.05 * (1 + i % 3);
        const runs before = noisy(random, count, steps, noise);
        alarms += fails(before, noisy(random, count, steps, noise)) ? 1 : 0;
      }
      INFO(count << " repeats and " << steps << " steps");
      CHECK(alarms * 100 < trials);
    }
  }
}

TEST_CASE("a step, a target or a check fails on its own, and so does its absence") {
  for (const std::size_t count : {1, 2, 5}) {
    const runs before = with_parts(count);
    const auto fails_after = [&](std::string_view naming, auto change) {
      runs after = before;
      for (metrics::run_result& run : after) change(run);
      return fails(before, after, naming);
    };
    CHECK(fails_after("step pay: p50", [](auto& run) { fill(run.steps[0], 100, 900); }));
    CHECK(fails_after("step pay: Errors", [](auto& run) { fill(run.steps[0], 100, 500, 0.2); }));
    CHECK(fails_after("target GET /cart", [](auto& run) { fill(run.targets[0], 30, 500); }));
    CHECK(fails_after("check paid", [](auto& run) { run.scenario_checks[0] = {"paid", 80, 20}; }));
    CHECK(fails_after("only the old file has step pay", [](auto& run) { run.steps.clear(); }));
    CHECK(fails_after("only the old file has check paid", [](auto& run) { run.scenario_checks.clear(); }));
    CHECK(fails_after("got no response", [](auto& run) { fill(run.targets[0], 0, 0); }));
    CHECK(!fails_after("", [](auto& run) { run.targets[0].name = "GET /cart?key=***~22bb33"; }));
  }
}

TEST_CASE("a check that some new runs never reach fails") {
  runs after = with_parts(3);
  after[0].scenario_checks.clear();
  after[1].scenario_checks.clear();
  CHECK(fails(with_parts(3), after, "check paid was never reached in 2 of 3"));
}

TEST_CASE("a variant that is gone fails, but only under a limit") {
  runs before = at_rates({1000, 1000});
  before[0].variant = {{"connections", "1"}};
  before[1].variant = {{"connections", "2"}};
  const runs after{before[0]};
  CHECK(fails(before, after, "only the old file has connections=2"));
  CHECK(!fails(after, before));
  CHECK(analysis::compare(before, after, std::nullopt).regressions.empty());
}

}  // namespace cowrk::regression_gate_test
