// Pacing, on a simulated clock.

#include <cmath>

#include "engine/pacer.hpp"
#include "support/catch.hpp"

namespace cowrk::pacing_test {

using namespace std::chrono_literals;

engine::plan paced(double rate, duration length) {
  engine::plan plan;
  plan.rate = rate;
  plan.length = length;
  return plan;
}

/// The due times of all partitions together.
std::vector<double> arrivals(const engine::plan& plan, std::uint64_t partitions) {
  const engine::schedule rates(plan);
  std::vector<double> times;
  for (std::uint64_t i = 0; i < partitions; ++i) {
    for (engine::arrival_cursor next(rates, {i, partitions}, plan.poisson, plan.seed);
         !std::isinf(next.time()); next.advance()) {
      times.push_back(next.time());
    }
  }
  std::sort(times.begin(), times.end());
  return times;
}

TEST_CASE("uniform arrivals interleave evenly over any number of partitions") {
  for (const double rate : {0.5, 3.0, 1000.0}) {
    const std::vector<double> times = arrivals(paced(rate, 10s), 7);
    REQUIRE(times.size() == static_cast<std::size_t>(rate * 10));
    for (std::size_t i = 0; i < times.size(); ++i)
      REQUIRE(std::abs(times[i] - static_cast<double>(i) / rate) < 1e-9);
  }
}

TEST_CASE("the partitions of shards and threads hold every number once, in proportion to their connections") {
  for (std::uint64_t shards = 1; shards <= 3; ++shards) {
    for (std::uint64_t connections = 3 * shards; connections < 20; ++connections) {
      std::vector<int> taken(101);
      for (std::uint64_t nth = 0; nth < 3 * shards; ++nth) {
        const engine::partition shard{nth / 3, shards};
        const engine::partition thread = shard.split(nth % 3, 3, shard.share_of(connections));
        const std::uint64_t own = engine::partition{nth % 3, 3}.share_of(shard.share_of(connections));
        CHECK(thread.share_of(connections) == own);
        CHECK(thread.share_of(7 * shards * shard.share_of(connections)) == 7 * own);
        for (std::uint64_t i = 0; i < thread.share_of(taken.size()); ++i) ++taken.at(thread.at(i));
      }
      CHECK(taken == std::vector<int>(101, 1));
    }
  }
}

TEST_CASE("stages ramp linearly, after a warm-up") {
  engine::plan plan = paced(0, 50s);
  plan.stages = {{10s, 1000}, {30s, 1000}, {10s, 0}};
  plan.warmup = 2s;
  const std::vector<double> times = arrivals(plan, 3);
  const auto before = [&](double time) {
    return std::lower_bound(times.begin(), times.end(), time - 1e-9) - times.begin();
  };
  CHECK(before(2) == 2000);
  CHECK(before(7) == 2000 + 1250);
  CHECK(before(42) == 2000 + 35000);
  CHECK(before(47) == 2000 + 38750);
  CHECK(times.size() == 42000);
}

TEST_CASE("Poisson gaps pass a Kolmogorov-Smirnov test, and follow the seed") {
  engine::plan plan = paced(2000, 10s);
  plan.poisson = true;
  const std::vector<double> times = arrivals(plan, 4);
  std::vector<double> gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
  std::sort(gaps.begin(), gaps.end());
  const auto count = static_cast<double>(gaps.size());
  double distance = 0;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    distance =
        std::max(distance, std::abs(1 - std::exp(-2000 * gaps[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  CHECK(distance < 1.63 / std::sqrt(count));
  CHECK((arrivals(plan, 4) == times));
  ++plan.seed;
  CHECK((arrivals(plan, 4) != times));
}

struct no_load final : engine::thread_load {
  task<> run_user(client::connection& /*connection*/, std::uint64_t /*id*/) override { co_return; }
  metrics::arrival_owners draw_unsent(const engine::pacer& /*arrivals*/) override { return {step}; }

  metrics::step_index step = metrics::no_step;
};

TEST_CASE("a backlog is unsent, and each overdue arrival is one timeout") {
  const engine::plan plan = paced(100, 10s);
  metrics::recorder records;
  engine::pacer pacer(plan, {}, records);
  const time_point start(1h);
  pacer.start(start);
  CHECK(pacer.take(start, start).already_timed_out == 0);
  pacer.count_overdue(start + 3005ms, UINT64_MAX);
  CHECK(records.totals.errors.timeout == 100);

  const client::ticket late = pacer.take(start + 4s, start + 4s + 1ms);
  CHECK(late.due == start + 10ms);
  CHECK(late.already_timed_out == 1);
  CHECK(records.totals.lag.max() == 1000);
  CHECK(records.totals.connection_wait.max() == 3'990'000);

  no_load load;
  pacer.count_backlog(start + 10005ms, UINT64_MAX, load);
  CHECK(records.totals.outcomes[metrics::outcome::overdue] == 799);
  CHECK(records.totals.outcomes[metrics::outcome::undecided] == 199);
  CHECK(records.totals.requests.unsent == 998);
  CHECK(records.totals.errors.timeout == 800);
  const metrics::histogram waited = records.cut_slice(0, 10).latency;
  CHECK(waited.count() == 799);
  CHECK(waited.max() == 9'985'000);
}

TEST_CASE("a backlog of billions is settled without visiting each arrival") {
  metrics::recorder records;
  engine::pacer pacer(paced(1e9, 10s), {}, records);
  pacer.start(time_point(1h));
  no_load load;
  load.step = GENERATE(as<metrics::step_index>{}, metrics::no_step, 0);
  pacer.count_backlog(time_point(1h + 10s), UINT64_MAX, load);
  CHECK(records.is_balanced());
  CHECK(records.totals.requests.unsent == 10'000'000'000);
  CHECK(records.cut_slice(0, 10).latency.count() == records.totals.errors.timeout);
}

}  // namespace cowrk::pacing_test
