// A user's tasks side by side.

#include "sim/user_world.hpp"

#include <cowrk/channel.hpp>
#include <cowrk/join.hpp>

namespace cowrk::user_tasks_test {

using namespace user_world;

task<> sends_two_at_once(user& u) {
  const auto both = u.transaction("both");
  const auto [first, second] = co_await when_all(u.send(http::get("/1")), u.send(http::get("/2")));
  u.check("answered", first.ok() && second.ok());
}

TEST_CASE("two sends at once get a connection or a stream each, and keep it") {
  const sim::trial what = world();
  const metrics::run_result result = result_of(what, sends_two_at_once);
  CHECK(counts_of(result) == counts{200, 198, 0, 2, 0, 0});
  CHECK(result.connect_time.count() == (what.plan.http2 ? 1 : 2));
  check_that(result, "checks=100%,both.max=100ms");
}

task<http::response> send_after(user& u, duration pause) {
  co_await u.sleep(pause);
  http::response reply = co_await u.send(http::get("/2"));
  co_return reply;
}

task<> hedges(user& u) {
  const auto unneeded = co_await when_any(u.send(http::get("/1")), send_after(u, 150ms));
  const auto sent = co_await when_any(send_after(u, 50ms), u.send(http::get("/1")));
  const auto unstarted = co_await when_any(u.start("timer"), u.send(http::get("/1")));
  CHECK((unneeded.index() == 0 && sent.index() == 1 && unstarted.index() == 0));
}

TEST_CASE("a request that loses a race is a timeout, unless it had not begun") {
  const metrics::run_result result = result_of(world(), [](user& u) { return once(u, hedges); });
  CHECK(result.errors.causes == test::causes{{"timeout", 1}, {"step_not_stopped", 1}});
  CHECK(counts_of(result) == counts{4, 2, 2, 0, 0, 0});
}

task<int> works_off(user& u, channel<int>& jobs) {
  int done = 0;
  while (true) {
    const std::optional<int> job = co_await jobs.recv();
    if (!job) co_return done;
    const http::response reply = co_await u.send(http::get("/1"));
    done += reply.ok() ? *job : 0;
  }
}

task<> has_three_workers(user& u) {
  const auto all = u.transaction("all");
  channel<int> jobs(1);
  std::vector<task_handle<int>> workers(3);
  for (task_handle<int>& each : workers) each = u.spawn(works_off(u, jobs));
  for (int job = 1; job <= 9; ++job) co_await jobs.send(job);
  jobs.close();
  int sum = 0;
  for (task_handle<int>& each : workers) {
    const int part = co_await each.join();
    sum += part;
  }
  u.check("all done", sum == 45);
}

TEST_CASE("spawned workers share a channel, and their requests count") {
  sim::trial what = world();
  what.plan.requests = 18;
  const metrics::run_result result = result_of(what, has_three_workers);
  CHECK(counts_of(result) == counts{18, 18, 0, 0, 0, 0});
  CHECK(result.scenario_checks.at(0).passed == 2);
  check_that(result, "all.min=300ms,all.max=300ms");
}

task<> beats(user& u) {
  int& beats = u.state<int>();
  while (true) {
    co_await u.think(30ms);
    u.metric("beats").record(++beats);
  }
}

task<> leaves_a_task(user& u) {
  if (u.iteration() == 0) u.spawn(beats(u));
  co_await u.send(http::get("/1"));
}

TEST_CASE("a detached task outlasts its iteration, and its user's last") {
  sim::trial what = world();
  what.plan.connections = 2;
  what.plan.requests = 19;
  const metrics::run_result result = result_of(what, leaves_a_task);
  CHECK(result.requests.responses == 19);
  CHECK(result.own_metrics.at(0).latency.max() >= 33);
}

task<> throws_later(user& u) {
  co_await u.think(10ms);
  throw std::runtime_error("out of ideas");
}

task<> ignores_its_task(user& u) {
  const task_handle<> never_joined = u.spawn(throws_later(u));
  co_await u.send(http::get("/1"));
}

TEST_CASE("the exception of a task that nobody joins is the scenario's") {
  sim::trial what = world();
  what.plan.requests = 5;
  CHECK(play(what, {{"flow", ignores_its_task}}).failure.starts_with("flow: out of ideas"));
  const metrics::run_result result =
      play(what, {{"flow", ignores_its_task}}, {.continues_after_exception = true}).result;
  CHECK(result.errors.causes == test::causes{{"exception", 5}});
}

task<> keeps_its_handle(user& u) {
  if (u.iteration() == 0) u.state<task_handle<>>() = u.spawn(throws_later(u));
  co_await u.send(http::get("/1"));
}

TEST_CASE("such an exception also counts if the handle is kept to the end") {
  const metrics::run_result result =
      play(world(), {{"flow", keeps_its_handle}}, {.continues_after_exception = true}).result;
  CHECK(result.errors.causes == test::causes{{"exception", 1}});
}

task<> sends_beats(user& u, duration timeout) {
  const http::request beat = http::get("/1").timeout(timeout);
  while (true) {
    co_await u.think(30ms);
    co_await u.send("beat", beat);
  }
}

task<> sends_in(user& u, const char* name, duration timeout) {
  const auto own = u.transaction(name);
  const http::request request = http::get("/1").timeout(timeout);
  co_await u.send(request);
}

task<> has_two_transactions(user& u) {
  if (u.iteration() == 0) u.spawn(sends_beats(u, 10ms));
  const auto whole = u.transaction("whole");
  task_handle<> spawned = u.spawn(sends_in(u, "spawned", 1s));
  co_await when_all(sends_in(u, "quick", 1s), with_timeout(1s, sends_in(u, "hasty", 10ms)), spawned.join());
}

TEST_CASE("a transaction has the outcomes of its own task, and of those that this starts") {
  check_that(result_of(world(), has_two_transactions),
             "quick.errors=0,spawned.errors=0,hasty.errors=100%,whole.good=198,whole.failed=100");
}

task<> thinks_beside_beats(user& u) {
  if (u.iteration() == 0) u.spawn(sends_beats(u, 1s));
  co_await u.think(20ms);
  co_await u.send("main", http::get("/1"));
}

/// Each iteration takes 100 ms, and one is due every 50 ms, so the tenth is 450 ms late.
sim::trial falling_behind() {
  sim::trial what = world();
  what.plan.rate = 20;
  return what;
}

task<> times_three(user& u) {
  step_timer first = co_await u.start("first");
  step_timer second = co_await u.start("second");
  co_await sleep(40ms);
  step_timer third = co_await u.start("third");
  co_await u.sleep(50ms);
  first.stop();
  second.stop();
  third.stop();
  step_timer next = co_await u.start("next");
  co_await u.sleep(10ms);
  next.stop();
}

TEST_CASE("under a rate, timers that start before any has ended are as late as the first") {
  sim::trial what = falling_behind();
  what.plan.requests = 40;
  check_that(result_of(what, times_three),
             "first.min=90ms,first.max=540ms,second.min=90ms,second.max=540ms,"
             "third.min=50ms,third.max=500ms,next.max=10ms");
}

TEST_CASE("under a rate, an earlier iteration's task takes no due time") {
  sim::trial what = falling_behind();
  what.plan.length = 1201ms;
  // An iteration takes 120 ms here, so the tenth is 630 ms late.
  const metrics::run_result result = result_of(what, thinks_beside_beats);
  check_that(result, "main.min=100ms,main.max=730ms,beat.min=100ms,beat.max=100ms");
}

task<> sends_three(user& u) {
  const std::vector requests(3, http::get("/1"));
  co_await u.send_all(requests);
}

TEST_CASE("under a rate, so are requests that go side by side") {
  sim::trial what = falling_behind();
  what.plan.requests = 30;
  check_that(result_of(what, sends_three), "p10<101ms,p95>540ms,max=550ms,mean>324ms,mean<326ms");
}

}  // namespace cowrk::user_tasks_test
