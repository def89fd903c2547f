// Gates and figures in worlds whose right answer is plain.

#include "analysis/caveats.hpp"
#include "analysis/checks.hpp"
#include "analysis/comparison.hpp"
#include "sim/oracle.hpp"
#include "support/catch.hpp"

namespace cowrk::verdicts_test {

using namespace std::chrono_literals;

/// Ten connections for four seconds, against servers that answer in 10 ms.
sim::trial steady(sim::protocol speaks, std::size_t origins = 1) {
  sim::trial what{.servers{origins, {.speaks = speaks, .message_size = 20, .fastest = 10ms, .slowest = 10ms}},
                  .conditions = {.delay = 10us}};
  what.plan.length = 4s;
  what.plan.http2 = speaks == sim::protocol::http2;
  what.plan.message_size = 20;
  return what;
}

metrics::run_result result_of(const sim::trial& what) {
  const sim::trial_outcome outcome = sim::run_trial(what);
  CHECK(sim::judge(what, outcome).empty());
  return outcome.run.result;
}

metrics::check_verdict verdict(std::string_view check, const metrics::run_result& result) {
  return analysis::apply_checks(analysis::parse_checks(check), result).front();
}

sim::protocol each_protocol() {
  return GENERATE(sim::protocol::http1, sim::protocol::http2, sim::protocol::echo);
}

TEST_CASE("a healthy run passes a strict gate, without a caveat") {
  sim::trial what = steady(each_protocol());
  what.plan.rate = GENERATE(0, 300);
  const metrics::run_result result = result_of(what);
  CHECK(verdict("errors=0%", result).passed());
  CHECK(verdict("max<11ms", result).passed());
  CHECK(result.latency.count() == result.requests.responses);
  CHECK(analysis::caveats_of(result).empty());
}

TEST_CASE("a server that freezes for less than the timeout before the end fails the gate") {
  sim::trial what = steady(each_protocol());
  what.plan.rate = GENERATE(0, 300);
  what.servers[0].frozen = {2500ms};
  const metrics::run_result result = result_of(what);
  CHECK(result.errors.total() == 0);
  CHECK(result.long_waits >= 10);
  CHECK_FALSE(verdict("max<1s", result).passed());
  CHECK(verdict("p99<100ms", result).passed() == !what.plan.paced());
  CHECK_FALSE(verdict("errors<30%", result).passed());
  CHECK(verdict("errors<40%", result).passed());
  CHECK(analysis::caveats_of(result).size() == 2);
}

TEST_CASE("a server that is dead for half of the time fails a gate that its few errors would pass") {
  sim::trial what = steady(each_protocol());
  what.servers[0].dead = {1s, 3s};
  const metrics::run_result result = result_of(what);
  CHECK(metrics::figure_named("errors").as_share().value_of(result) < 0.2);
  CHECK(std::abs(result.outage_s - 2) < 0.07);
  CHECK(verdict("errors<20%", result).observed.find("but the server was out for") != std::string::npos);
  CHECK_FALSE(verdict("errors<20%", result).passed());
  CHECK(verdict("errors<55%", result).passed());
  metrics::run_result never_out = result;
  never_out.outage_s = 0;
  CHECK_FALSE(analysis::compare({&never_out, 1}, {&result, 1}, 0.05).regressions.empty());
}

TEST_CASE("an origin that is dead, unreachable or frozen leaves the other alone") {
  sim::trial what = steady(GENERATE(sim::protocol::http1, sim::protocol::http2), 3);
  what.plan.rate = GENERATE(0, 900);
  what.plan.timeout = 200ms;
  what.plan.abort_on_timeout = GENERATE(false, true);
  const int how = GENERATE(0, 1, 2);
  (how == 2 ? what.servers[1].frozen : what.servers[1].dead) = sim::period{500ms};
  what.servers[1].ignores_connects_while_dead = how == 1;
  const metrics::run_result result = result_of(what);
  const metrics::step& healthy = result.targets.at(0);
  CHECK(healthy.errors.total() == 0);
  CHECK(healthy.latency.max() < 11'000);
  CHECK(healthy.requests.responses > 1190);
  CHECK(metrics::figure_named("errors").as_share().value_of({result, result.targets.at(1)}) > 0.8);
  CHECK_FALSE(verdict("errors<25%", result).passed());
}

TEST_CASE("each thread sends every target, however the connections are divided") {
  sim::trial what = steady(sim::protocol::http1, 3);
  what.plan.connections = 3;
  what.plan.threads = 2;
  what.servers[1].dead = {500ms};
  const metrics::run_result result = result_of(what);
  CHECK(result.targets.at(1).requests.unreached < 2 * result.targets.at(0).requests.responses);
}

TEST_CASE("a freeze that begins in the warm-up is an outage for as long as it eats the counted time") {
  sim::trial what = steady(each_protocol());
  what.plan.rate = GENERATE(0, 300);
  what.plan.warmup = 1s;
  what.plan.timeout = 10s;
  what.servers[0].frozen = {500ms, 3s};
  const metrics::run_result result = result_of(what);
  CHECK(std::abs(result.outage_s - 2) < 0.02);
  // Under a rate, the arrivals that it held up are in the latency, and were answered in time.
  CHECK(verdict("errors<45%", result).passed() == what.plan.paced());
  CHECK(verdict("p99<1s", result).passed() == !what.plan.paced());
}

TEST_CASE("one origin that hangs for less than the timeout before the end fails the gate") {
  sim::trial what = steady(GENERATE(sim::protocol::http1, sim::protocol::http2), 3);
  what.plan.rate = 300;
  what.servers[1].frozen = {2400ms};
  const metrics::run_result result = result_of(what);
  CHECK(result.errors.total() == 0);
  CHECK_FALSE(verdict("errors<12%", result).passed());
  CHECK(verdict("errors<15%", result).passed());
  CHECK_FALSE(verdict(result.targets.at(1).name + ".errors<35%", result).passed());
  CHECK(verdict(result.targets.at(0).name + ".errors=0%", result).passed());
}

TEST_CASE("a stall in the warm-up leaves no trace") {
  sim::trial what = steady(each_protocol());
  what.plan.rate = 300;
  what.plan.warmup = 2s;
  what.plan.requests_per_connection = 1;
  what.servers[0].frozen = {100ms, 1990ms};
  const metrics::run_result result = result_of(what);
  CHECK(result.due == 1200);
  CHECK(result.errors.total() == 0);
  CHECK(result.latency.max() < 25'000);
  CHECK(result.connect_time.count() <= result.requests.sent + 10);
}

TEST_CASE("no POST is read twice, however the server closes") {
  sim::trial what = steady(sim::protocol::http1);
  what.one_post_in = 1;
  what.plan.body = std::make_shared<const std::string>("order");
  what.plan.pipeline = GENERATE(1, 4);
  what.plan.length = 1s;
  sim::server_habits& server = what.servers[0];
  server.drop = server.announced_close = server.unannounced_close = 0.1;
  const metrics::run_result result = result_of(what);
  CHECK(result.requests.failed > 0);
  CHECK(result.requests.resent > 0);
}

}  // namespace cowrk::verdicts_test
