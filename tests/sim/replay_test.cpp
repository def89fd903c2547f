#include "sim/trial.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::replay_test {

using namespace std::chrono_literals;

sim::trial replay_of(std::vector<double> times, std::uint64_t connections) {
  sim::trial what{.servers{{.fastest = 100ms, .slowest = 100ms}}, .conditions = {.delay = {}}};
  what.plan.requests = times.size();
  what.plan.length.reset();
  what.plan.arrival_times = std::make_shared<const std::vector<double>>(std::move(times));
  what.plan.connections = connections;
  what.plan.threads = std::min<std::uint64_t>(connections, 2);
  return what;
}

TEST_CASE("a replay keeps its times, across a pause that is longer than any timeout") {
  const metrics::run_result result = sim::run_trial(replay_of({0.5, 0.5, 0.5, 60, 61}, 5)).run.result;
  CHECK(test::counts_of(result) == test::counts{5, 5, 0, 0, 0, 0});
  CHECK(result.latency.max() == 100'000);
  CHECK(std::lround(result.duration_s * 1000) == 61'100);
  CHECK(result.warnings.empty());
}

TEST_CASE("a replayed request is timed from when it was due") {
  const metrics::run_result result = sim::run_trial(replay_of({0, 0, 0.05}, 1)).run.result;
  CHECK(result.latency.sum() == 100'000 + 200'000 + 250'000);
}

TEST_CASE("the end of a replay's time leaves what was due unsent, and the rest out") {
  sim::trial what = replay_of({0, 0, 0, 0, 9}, 1);
  what.plan.length = 150ms;
  CHECK(test::counts_of(sim::run_trial(what).run.result) == test::counts{2, 1, 0, 1, 2, 0});
}

}  // namespace cowrk::replay_test
