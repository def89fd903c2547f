// Expectations, the drain, and the figures of a run in progress, in worlds whose right answer is plain.

#include "analysis/checks.hpp"
#include "sim/trial.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::simulated_expectations_test {

using namespace std::chrono_literals;
using test::counts;
using test::counts_of;

sim::trial answering_in(duration time, duration length) {
  const sim::protocol speaks = GENERATE(sim::protocol::http1, sim::protocol::http2);
  sim::trial what{.servers{{.speaks = speaks, .fastest = time, .slowest = time}},
                  .conditions = {.delay = {}}};
  what.plan.length = length;
  what.plan.http2 = speaks == sim::protocol::http2;
  what.by_scenario = GENERATE(false, true);
  return what;
}

TEST_CASE("a response that misses expectations is one response and one error") {
  sim::trial what = answering_in(10ms, 1s);
  what.servers[0].bad_status = 0.3;
  what.servers[0].large_body = what.servers[0].odd_framing = 0.2;
  const metrics::run_result plain = sim::run_trial(what).run.result;
  const std::uint64_t good = plain.status.at(200);
  const std::uint64_t bad = plain.status.at(503);
  CHECK(plain.errors.causes.empty());

  what.plan.expected.add_statuses("503");
  metrics::run_result result = sim::run_trial(what).run.result;
  CHECK(result.errors.total() == result.status.at(200));
  CHECK(result.errors.causes == test::causes{{"status_200", result.errors.expectation}});

  what.plan.expected = {};
  what.plan.expected.add_text("not there");
  what.plan.expected.add_json("/nor=this");
  result = sim::run_trial(what).run.result;
  CHECK(result.errors.total() == result.requests.responses);
  CHECK(result.errors.causes ==
        test::causes{{"status_503", result.errors.status}, {"wrong_body", result.status.at(200)}});
  CHECK(plain.errors.total() == bad);
  CHECK(plain.outcomes[metrics::outcome::good] == good);
}

TEST_CASE("a response that comes after the timeout is no success") {
  sim::trial what = answering_in(400ms, 1s);
  what.plan.timeout = 300ms;
  what.by_scenario = false;
  const metrics::run_result result = sim::run_trial(what).run.result;
  CHECK(result.requests.late == 20);
  for (const metrics::check_verdict& verdict :
       analysis::apply_checks(analysis::parse_checks("success_rps=0,200>0%"), result))
    CHECK(verdict.observed.starts_with("0.00"));
}

TEST_CASE("the drain counts what was in flight, and its time") {
  sim::trial what = answering_in(400ms, 1s);
  CHECK(counts_of(sim::run_trial(what).run.result) == counts{30, 20, 0, 10, 0, 0});

  what.plan.drain = 5s;
  metrics::run_result result = sim::run_trial(what).run.result;
  CHECK(counts_of(result) == counts{30, 30, 0, 0, 0, 0});
  CHECK(std::lround(result.duration_s * 1000) == 1200);

  what.plan.drain = 100ms;
  result = sim::run_trial(what).run.result;
  CHECK(counts_of(result) == counts{30, 20, 0, 10, 0, 0});
  CHECK(std::lround(result.duration_s * 1000) == 1100);
}

TEST_CASE("the drain sends nothing of a backlog") {
  sim::trial what = answering_in(400ms, 999ms);
  what.plan.rate = 100;
  what.plan.drain = 5s;
  const metrics::run_result result = sim::run_trial(what).run.result;
  CHECK(counts_of(result) == counts{30, 30, 0, 0, 70, 0});
  CHECK(result.due == 100);
}

TEST_CASE("under a rate, the active users are the rate times the latency") {
  sim::trial what = answering_in(2ms, 3s);
  what.plan.rate = 100;
  what.plan.warmup = GENERATE(0ms, 500ms);
  CHECK(std::lround(sim::run_trial(what).run.result.active_user_s * 100) == 60);
}

TEST_CASE("the intervals of the run and of its steps add up to the totals") {
  sim::trial what = answering_in(7ms, 3500ms);
  what.plan.interval = GENERATE(300ms, 1s, 2500ms);
  what.servers[0].bad_status = 0.1;
  const metrics::run_result result = sim::run_trial(what).run.result;
  const auto whole = [](const metrics::timeline& intervals) {
    metrics::interval sum;
    for (const metrics::interval& span : intervals.intervals()) sum.merge(span);
    return sum;
  };
  CHECK(whole(result.intervals).status == result.status);
  CHECK(std::lround(whole(result.intervals).active_user_s * 10) == 350);
  for (const metrics::step& step : what.by_scenario ? result.steps : result.targets) {
    CHECK(whole(step.intervals).responses == step.requests.responses);
    CHECK(whole(step.intervals).errors == step.errors.total());
    CHECK(whole(step.intervals).latency.unpack().percentile(50) == 7000);
  }
}

}  // namespace cowrk::simulated_expectations_test
