// What a scenario sees when -n ends the run.

#include "sim/user_world.hpp"

#include <cowrk/channel.hpp>
#include <cowrk/join.hpp>

namespace cowrk::count_end_test {

using namespace user_world;

metrics::run_result result_for(std::uint64_t requests, const scenario_function& body) {
  sim::trial what = world();
  what.plan.requests = requests;
  return result_of(what, body);
}

std::pair<std::uint64_t, std::uint64_t> passed_and_failed(const metrics::run_result& result) {
  std::pair<std::uint64_t, std::uint64_t> sums;
  for (const metrics::check_tally& each : result.scenario_checks)
    sums = {sums.first + each.passed, sums.second + each.failed};
  return sums;
}

task<bool> fetch_nested(user& u, int depth) {
  if (depth == 0) {
    const http::response reply = co_await u.send(http::get("/1"));
    co_return reply.ok();
  }
  const auto first = co_await when_any(with_timeout(1s, fetch_nested(u, depth - 1)), sleep(1h));
  co_return *std::get<0>(first);
}

task<> checks_deep_down(user& u) {
  const auto whole = u.transaction("whole");
  const bool is_ok = co_await fetch_nested(u, 10);
  u.check("ok", is_ok);
}

task<> checks_after_pauses(user& u) {
  const http::response reply = co_await u.send(http::get("/1"));
  co_await u.think(500ms);
  co_await u.think(500ms);
  u.check("ok", reply.ok());
}

task<> polls(user& u) {
  co_await u.sleep(50ms);
  while (true) co_await u.send(http::get("/2"));
}

task<> checks_after_cancelling(user& u) {
  task_handle<> poller = u.spawn(polls(u));
  const http::response reply = co_await u.send(http::get("/1"));
  poller.cancel();
  co_await poller.join();
  u.check("ok", reply.ok());
}

TEST_CASE("the check of the last response runs, however far it has to travel") {
  const metrics::run_result deep = result_for(3, checks_deep_down);
  CHECK(passed_and_failed(deep) == std::pair{3UL, 0UL});
  CHECK(deep.transactions.at(0).latency.count() == 3);
  CHECK(deep.duration_s == 0.3);

  const metrics::run_result paused = result_for(2, checks_after_pauses);
  CHECK(passed_and_failed(paused) == std::pair{2UL, 0UL});
  CHECK(paused.duration_s == 1.2);

  const metrics::run_result cancelled = result_for(1, checks_after_cancelling);
  CHECK(passed_and_failed(cancelled) == std::pair{1UL, 0UL});
  CHECK(counts_of(cancelled) == counts{1, 1, 0, 0, 0, 0});
}

task<> checks_each_of_eight(user& u) {
  const std::vector requests(8, http::get("/1"));
  const std::vector<http::response> replies = co_await u.send_all(requests);
  for (const http::response& reply : replies) {
    if (!u.check("ok", reply.ok())) throw std::runtime_error("no answer");
  }
}

task<> checks_in_a_task(user& u) {
  task_handle<> checker = u.spawn(checks_each_of_eight(u));
  co_await checker.join();
}

task<> checks_the_first_later(user& u) {
  const std::vector requests(2, http::get("/1"));
  const std::vector<http::response> replies = co_await u.send_all(requests);
  co_await u.think(10ms);
  u.check("ok", replies[0].ok());
}

TEST_CASE("a send_all that the count cuts short is judged alike in a task, and after a pause") {
  CHECK(passed_and_failed(result_for(3, checks_in_a_task)) == std::pair{3UL, 0UL});
  CHECK(passed_and_failed(result_for(3, checks_the_first_later)) == std::pair{2UL, 0UL});
}

TEST_CASE("a count that ends within send_all gives what was sent, and the rest fails no check") {
  const std::uint64_t requests = GENERATE(1U, 7U, 8U, 11U, 16U);
  const metrics::run_result result = result_for(requests, checks_each_of_eight);
  CHECK(counts_of(result) == counts{requests, requests, 0, 0, 0, 0});
  CHECK(passed_and_failed(result) == std::pair{requests, 0UL});
}

task<> pipelines_eight(user& u) {
  std::vector<step_timer> timers;
  while (timers.size() < 8) {
    step_timer timer = co_await u.start("get");
    timers.push_back(std::move(timer));
  }
  co_await u.sleep(100ms);
  for (step_timer& timer : timers) timer.stop();
}

TEST_CASE("a count that ends within a pipeline of timers is met exactly") {
  sim::trial what = world(false);
  what.plan.connections = GENERATE(1U, 2U);
  what.plan.requests = GENERATE(1U, 8U, 20U);
  const std::uint64_t requests = *what.plan.requests;
  const metrics::run_result result = result_of(what, pipelines_eight);
  CHECK(counts_of(result) == counts{requests, requests, 0, 0, 0, 0});
  check_that(result, "max=100ms");
}

task<> times_two_requests(user& u) {
  step_timer both = co_await u.start("both");
  co_await u.send(http::get("/1"));
  co_await u.send(http::get("/2"));
  both.stop();
}

TEST_CASE("a timer around requests is stopped, though the count ends among them") {
  const std::uint64_t requests = GENERATE(1U, 2U, 4U);
  const metrics::run_result result = result_for(requests, times_two_requests);
  CHECK(counts_of(result) == counts{requests, requests, 0, 0, 0, 0});
  check_that(result, "both.min=200ms,both.max=200ms");
}

task<> forgets_its_timer(user& u) {
  const step_timer forgotten = co_await u.start("forgotten");
  for (int& sent = u.state<int>();; u.metric("sent").record(++sent)) co_await u.send(http::get("/1"));
}

TEST_CASE("a timer that is never stopped keeps the load going for one timeout only") {
  sim::trial what = world();
  what.plan.requests = 1;
  what.plan.timeout = 950ms;
  check_that(result_of(what, forgets_its_timer), "sent.max=11,errors>0");
}

task<> checks_a_pair(user& u) {
  const auto [first, second] = co_await when_all(u.send(http::get("/1")), fetch_nested(u, 5));
  u.check("ok", first.ok() && second);
}

TEST_CASE("a count that ends between two sends at once lets both go, and counts one") {
  const metrics::run_result result = result_for(3, checks_a_pair);
  CHECK(counts_of(result) == counts{3, 3, 0, 0, 0, 0});
  CHECK(passed_and_failed(result) == std::pair{2UL, 0UL});
}

task<> sends_twice(user& u) {
  co_await u.send(http::get("/1"));
  co_await u.send(http::get("/2"));
}

task<> is_impatient(user& u) {
  const error failure = co_await with_timeout(300ms, sends_twice(u));
  if (!u.check("in time", !failure)) throw std::runtime_error("too slow");
}

task<> races_a_sleep(user& u) {
  const auto first = co_await when_any(sends_twice(u), sleep(300ms));
  u.check("in time", first.index() == 0);
}

task<> joins_impatiently(user& u) {
  task_handle<> sender = u.spawn(sends_twice(u));
  const error failure = co_await with_timeout(300ms, sender.join());
  u.check("in time", !failure);
}

task<> keeps_the_run_going(user& u) {
  step_timer slow = co_await u.start("slow");
  co_await u.sleep(1s);
  slow.stop();
}

TEST_CASE("a request that the count leaves no room for fails no check by taking too long") {
  task<> (*const body)(user&) = GENERATE(&is_impatient, &races_a_sleep, &joins_impatiently);
  sim::trial what = world();
  what.plan.connections = 2;
  what.plan.requests = 2;
  const metrics::run_result result =
      result_of(what, [&](user& u) { return u.id() == 0 ? keeps_the_run_going(u) : body(u); });
  CHECK(counts_of(result) == counts{2, 2, 0, 0, 0, 0});
  CHECK(result.scenario_checks.empty());
}

TEST_CASE("a long pause of another task does not lose the check after a short one") {
  const auto body = [](user& u) -> task<> {
    const http::response reply = co_await u.send(http::get("/1"));
    u.spawn(u.think(1h));
    co_await u.think(100ms);
    u.check("ok", reply.ok());
  };
  CHECK(passed_and_failed(result_for(3, body)) == std::pair{3UL, 0UL});
}

}  // namespace cowrk::count_end_test
