#include "sim/oracle.hpp"
#include "support/catch.hpp"
#include "workloads/fixed/fixed_workload.hpp"

namespace cowrk::simulator_test {

using namespace std::chrono_literals;

TEST_CASE("a seed replays exactly") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const sim::trial what = sim::draw_trial(seed);
    const sim::trial_outcome first = sim::run_trial(what);
    const sim::trial_outcome second = sim::run_trial(what);
    for (std::size_t i = 0; i < first.journals.size(); ++i)
      REQUIRE((sim::describe(*first.journals[i]) == sim::describe(*second.journals[i])));
  }
}

TEST_CASE("a few hundred seeds reach every feature, outcome and verdict") {
  sim::coverage reached;
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    const sim::trial what = sim::draw_trial(seed);
    CAPTURE(seed);
    CHECK(sim::judge(what, sim::run_trial(what), &reached).empty());
  }
  INFO(reached.describe());
  CHECK(reached.is_complete());
}

TEST_CASE("the oracle agrees where an abort ties with a send, and where a thread only waits on the warm-up") {
  const sim::trial what = sim::draw_trial(GENERATE(489089, 501428));
  CHECK(sim::judge(what, sim::run_trial(what)).empty());
}

TEST_CASE("the oracle notices a count or a latency that is off by one") {
  const sim::trial what = sim::draw_trial(1);
  sim::trial_outcome outcome = sim::run_trial(what);
  REQUIRE(sim::judge(what, outcome).empty());
  ++outcome.run.result.requests.unsent;
  outcome.run.result.latency.record(1);
  const std::string faults = sim::judge(what, outcome);
  CHECK(faults.find("unsent is") != std::string::npos);
  CHECK(faults.find("latency is") != std::string::npos);
}

TEST_CASE("the fixed workload gives exact figures on a virtual clock") {
  sim::trial what{.servers = {{.fastest = 7ms, .slowest = 7ms}}, .conditions = {.delay = {}}};
  what.plan.length = 1s;
  engine::run_observer quiet;
  const metrics::run_result result =
      engine::run(what.simulated_plan(), *fixed::make_fixed_workload(), quiet).result;
  CHECK(result.requests.responses == 10 * 142);
  CHECK(result.requests.unfinished == 10);
  CHECK(result.latency.min() == 7000);
  CHECK(result.latency.max() == 7000);
  CHECK(result.duration_s == 1);
}

}  // namespace cowrk::simulator_test
