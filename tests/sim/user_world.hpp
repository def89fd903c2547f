#pragma once

#include "analysis/checks.hpp"
#include "sim/trial.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"
#include "workloads/scenario/scenario_workload.hpp"

// Plays scenarios in the simulator.
namespace cowrk::user_world {

using namespace std::chrono_literals;
using test::counts;
using test::counts_of;

/// One user for ten seconds, and a server that takes 100 ms.
inline sim::trial world(bool http2 = GENERATE(false, true)) {
  const sim::protocol speaks = http2 ? sim::protocol::http2 : sim::protocol::http1;
  sim::trial what{.servers{{.speaks = speaks, .fastest = 100ms, .slowest = 100ms}},
                  .conditions = {.delay = {}},
                  .like_io_uring = GENERATE(false, true)};
  what.plan.length = 9999ms;
  what.plan.connections = what.plan.threads = 1;
  what.plan.http2 = http2;
  return what;
}

inline engine::run_outcome play(const sim::trial& what, std::vector<scenario> all,
                                scenarios::scenario_options options = {}) {
  const auto work = scenarios::make_scenario_workload({std::move(all)}, std::move(options));
  engine::run_observer quiet;
  engine::plan plan = what.simulated_plan();
  work->adapt(plan);
  return engine::run(plan, *work, quiet);
}

inline metrics::run_result result_of(const sim::trial& what, const scenario_function& body) {
  engine::run_outcome outcome = play(what, {{"flow", body}});
  CHECK(outcome.failure.empty());
  return std::move(outcome.result);
}

inline void check_that(const metrics::run_result& result, std::string_view checks) {
  for (const metrics::check_verdict& verdict :
       analysis::apply_checks(analysis::parse_checks(checks), result)) {
    INFO(verdict.name << ": " << verdict.observed);
    CHECK(verdict.passed());
  }
}

/// Plays `body` in the first iteration, which then never ends.
inline task<> once(user& u, task<> (*body)(user&)) {
  co_await body(u);
  co_await u.think(1h);
}

}  // namespace cowrk::user_world
