#include "analysis/diagnosis.hpp"
#include "sim/trial.hpp"
#include "support/catch.hpp"
#include "text/strings.hpp"
#include "workloads/fixed/fixed_workload.hpp"

namespace cowrk::diagnosis_test {

using namespace std::chrono_literals;
using analysis::bottleneck;

/// Ten seconds at 1,000 requests a second, answered in 20 ms.
metrics::run_result paced_run(std::uint64_t unsent = 0) {
  metrics::run_result result;
  result.paced = true;
  result.duration_s = 10;
  result.due = result.requests.responses = 10000;
  result.requests.unsent = unsent;
  result.uncorrected_latency.record(20'000, 2000);
  result.latency.record(20'000, 2000);
  return result;
}

bool warns(const metrics::run_result& result, std::string_view words) {
  return join(analysis::diagnose(result, 4), "\n").find(words) != std::string::npos;
}

/// In how many of 20 simulated runs with ten connections that cause is named.
int times_named(bottleneck cause, const sim::server_habits& server, double rate, duration warmup = {}) {
  int times = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    sim::trial what{.seed = seed, .servers = {server}};
    what.plan.threads = 1;
    what.plan.rate = rate;
    what.plan.length = 1s;
    what.plan.warmup = warmup;
    engine::run_observer quiet;
    const auto outcome = engine::run(what.simulated_plan(), *fixed::make_fixed_workload(), quiet);
    if (analysis::find_bottleneck(outcome.result, 10) == cause) ++times;
  }
  return times;
}

TEST_CASE("the three causes of falling behind are told apart") {
  CHECK(analysis::find_bottleneck(paced_run(), 4) == bottleneck::none);
  metrics::run_result result = paced_run(8000);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::connections);
  result.uncorrected_latency.record(100);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::unknown);
  CHECK(warns(result, "cannot tell"));
  result.light_load_service.record(100);
  result.heavy_load_service.record(20'000, 2000);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::server);
  result.workers.push_back({.saturated = true});
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
}

TEST_CASE("blame: a server whose time varies, but not with the load, lacks connections") {
  const sim::server_habits varied{.fastest = 1ms, .slowest = 60ms};
  CHECK(times_named(bottleneck::server, varied, 500) == 0);
  CHECK(times_named(bottleneck::connections, varied, 500) >= 16);
  CHECK(times_named(bottleneck::none, varied, 50) == 20);
}

TEST_CASE("blame: a full pool of workers is the server's limit, at any rate and after a warm-up") {
  const sim::server_habits pool{.fastest = 20ms, .slowest = 22ms, .workers = 5};
  CHECK(times_named(bottleneck::server, pool, 300) == 20);
  CHECK(times_named(bottleneck::server, pool, 3000) == 20);
  CHECK(times_named(bottleneck::server, pool, 300, 500ms) == 20);
  CHECK(times_named(bottleneck::connections, {.fastest = 20ms, .slowest = 22ms, .workers = 12}, 700) == 20);
}

TEST_CASE("blame: a server that freezes is named, whether or not it comes back") {
  CHECK(times_named(bottleneck::server, {.fastest = 1ms, .slowest = 2ms, .frozen = {300ms, 700ms}}, 200) ==
        20);
  CHECK(times_named(bottleneck::server, {.fastest = 1ms, .slowest = 2ms, .frozen = {300ms}}, 200) == 20);
}

TEST_CASE(
    "blame: frames that this machine dropped are its own fault, if they are enough to explain the delay") {
  metrics::run_result result = paced_run();
  result.connections = 4;
  result.dropped_frames = 1;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::none);
  result.errors.timeout = 4;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::server);
  result.dropped_frames = 4;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
  result.errors.timeout = 0;
  result.dropped_frames = 200;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
}

TEST_CASE("blame: time that the generator lost is its own fault") {
  metrics::run_result result = paced_run();
  result.errors.timeout = 4;
  result.latency.record(2'500'000, 4);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::server);
  result.stalled_us = result.longest_stall_us = 30'000;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::server);
  CHECK_FALSE(warns(result, "generator"));

  result.stalled_us = result.longest_stall_us = 2'490'000;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
  CHECK(warns(result, "was stopped"));
  CHECK_FALSE(warns(result, "the server"));
  result.longest_stall_us = 47'000;
  result.throttled_us = 2'400'000;
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
  CHECK(warns(result, "CPU quota"));
  result.throttled_us = 0;
  result.stolen_us = 3'000'000;
  CHECK(warns(result, "steal and interrupt"));
}

TEST_CASE("blame: a queue behind the generator's own lag is not a lack of connections") {
  metrics::run_result result = paced_run();
  result.connection_wait.record(8000, 1000);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::connections);
  result.lag.record(7000, 1000);
  CHECK(analysis::find_bottleneck(result, 4) == bottleneck::generator);
  CHECK(warns(result, "sent late"));
}

TEST_CASE("blame: a saturated SQPOLL thread is named") {
  metrics::run_result result = paced_run(8000);
  result.workers.push_back({.busy = 0.3, .saturated = true});
  result.sqpoll_busy_us = 9'700'000;
  CHECK(warns(result, "an SQPOLL thread was busy 97%"));
}

}  // namespace cowrk::diagnosis_test
