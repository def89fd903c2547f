// What a scenario's users can do, in worlds whose right answer is plain.

#include "sim/user_world.hpp"

#include <cowrk/join.hpp>

namespace cowrk::users_test {

using namespace user_world;

task<> load_assets(user& u) {
  const std::vector assets(13, http::get("/1"));
  auto page = u.transaction("page");
  const auto replies = co_await u.send_all("assets", assets);
  page.stop();
  u.metric("loaded").record(std::count_if(replies.begin(), replies.end(), std::mem_fn(&http::response::ok)));
}

TEST_CASE("send_all uses six connections, or the streams of one") {
  const sim::trial what = world();
  const metrics::run_result result = result_of(what, [](user& u) { return once(u, load_assets); });
  CHECK(counts_of(result) == counts{13, 13, 0, 0, 0, 0});
  CHECK(result.connect_time.count() == (what.plan.http2 ? 1 : 6));
  CHECK(result.transactions.at(0).latency.max() == (what.plan.http2 ? 100'000 : 300'000));
  check_that(result, "assets.max=100ms,loaded.min=13,loaded.max=13,page.p99<301ms");
}

TEST_CASE("send_all keeps to -n") {
  sim::trial what = world();
  what.plan.requests = GENERATE(1U, 7U, 13U, 20U);
  const std::uint64_t asked = *what.plan.requests;
  CHECK(counts_of(result_of(what, load_assets)) == counts{asked, asked, 0, 0, 0, 0});
}

TEST_CASE("a page that the end of the run cuts short is no transaction") {
  sim::trial what = world(false);
  what.plan.length = 450ms;
  const metrics::run_result result = result_of(what, load_assets);
  CHECK(counts_of(result) == counts{25, 19, 0, 6, 0, 0});
  CHECK(result.transactions.at(0).latency.count() == 1);
}

task<> gives_up_and_goes_on(user& u) {
  const auto one = co_await with_timeout(30ms, u.send(http::get("/1")));
  const auto all = co_await with_timeout(30ms, u.send_all(std::vector(3, http::get("/2"))));
  const auto brief = co_await u.send(http::get("/3").timeout(30ms));
  CHECK((one.error() == errors::timeout && all.error() == errors::timeout));
  CHECK(brief.error() == errors::timeout);
  const auto patient = co_await u.send(http::get("/4"));
  CHECK(patient.ok());
}

TEST_CASE("a cancelled request is a timeout, and its answer is not taken for the next") {
  const metrics::run_result result =
      result_of(world(), [](user& u) { return once(u, gives_up_and_goes_on); });
  CHECK(counts_of(result) == counts{6, 1, 5, 0, 0, 0});
  CHECK(result.errors.timeout == 5);
  CHECK(result.latency.max() == 100'000);
}

task<> gives_up_at_random(user& u) {
  const duration limit = std::chrono::microseconds(u.random().between(0, 3000));
  const auto count = static_cast<std::size_t>(u.random().between(0, 9));
  const auto replies = co_await with_timeout(limit, u.send_all(std::vector(count, http::get("/1"))));
  if (replies) CHECK(replies->size() == count);
  std::ignore = co_await with_timeout(limit, u.send(http::post("/2")));
  co_await u.think(1ms);
}

TEST_CASE("the books balance wherever a cancellation falls") {
  sim::trial what = world();
  what.plan.length = 60ms;
  what.plan.connections = 2;
  what.conditions = {.delay = 100us, .longest_segment = 40};
  sim::server_habits& server = what.servers[0];
  server.fastest = {};
  server.slowest = 1ms;
  server.drop = server.announced_close = server.unannounced_close = server.refused_stream = 0.05;
  for (what.seed = 1; what.seed <= 30; ++what.seed) {
    what.plan.seed = what.seed;
    const metrics::run_result result = result_of(what, gives_up_at_random);
    const auto& requests = result.requests;
    CHECK(requests.responses > 0);
    CHECK(requests.sent == requests.responses + requests.failed + requests.unfinished);
  }
}

task<> fetch(user& u, const char* step) { co_await u.send(step, http::get("/1")); }

TEST_CASE("a ramp of users gives the requests that lie under it") {
  sim::trial what = world();
  what.plan.threads = GENERATE(1U, 2U);
  what.plan.connections = 4;
  what.plan.user_stages = {{0s, 4}, {2050ms, 4}, {0s, 1}, {3s, 1}};
  what.plan.length = 5050ms;
  // One user throughout, and three that finish the iteration which they are in.
  CHECK(result_of(what, [](user& u) { return fetch(u, "step"); }).requests.responses == 50 + 3 * 21);
}

TEST_CASE("a scenario's own pace comes on top of the others") {
  sim::trial what = world(false);
  what.plan.threads = GENERATE(1U, 2U);
  what.plan.connections = 2;
  const metrics::run_result result =
      play(what, {{"free", [](user& u) { return fetch(u, "free"); }},
                  {"paced", [](user& u) { return fetch(u, "paced"); }, pace{.rate = 4}},
                  {"three", [](user& u) { return fetch(u, "three"); }, pace{.users = 3}}})
          .result;
  std::map<std::string, std::uint64_t> sent;
  for (const metrics::step& step : result.steps) sent[step.name] = step.requests.sent;
  CHECK(sent == decltype(sent){{"free", 200}, {"paced", 40}, {"three", 300}});
}

task<> counts_visits(user& u) {
  int& visits = u.state<int>();
  auto whole = u.transaction("whole");
  u.transaction("dropped").discard();
  co_await u.send("visit", http::get("/1"));
  co_await u.think(900ms);
  u.metric("visits").record(++visits);
  if (visits == 4) throw std::runtime_error("out of ideas");
}

TEST_CASE("an exception ends the run, or is counted") {
  sim::trial what = world();
  const std::string failure = play(what, {{"flow", counts_visits}}).failure;
  CHECK(failure.starts_with("flow: out of ideas (in step visit, after status 200"));

  what.plan.connections = 2;
  what.plan.threads = GENERATE(1U, 2U);
  const metrics::run_result result =
      play(what, {{"flow", counts_visits}}, {.continues_after_exception = true}).result;
  CHECK(counts_of(result) == counts{20, 20, 0, 0, 0, 0});
  CHECK(result.errors.causes == test::causes{{"exception", 2}});
  check_that(result, "visits.max=9,visits.min=1,whole.min=1s,whole.max=1s,max=100ms");
  for (const metrics::step& each : result.transactions)
    CHECK(each.latency.count() == (each.name == "whole" ? 16 : 0));
}

task<> thinks_in_odd_ways(user& u) {
  co_await with_timeout(10ms, u.think(5s));
  co_await when_all(u.think(50ms), u.send(http::get("/1")));
}

TEST_CASE("under a rate, a pause that is cancelled or runs beside a request hides none of its latency") {
  sim::trial what = world(false);
  what.plan.rate = 2;
  check_that(result_of(what, thinks_in_odd_ways), "min=100ms,max=100ms");
  what.plan.rate = 0;
  const metrics::run_result own = play(what, {{"flow", thinks_in_odd_ways, pace{.rate = 2}}}).result;
  check_that(own, "min=100ms,max=100ms");
  CHECK(own.paced);
}

task<> works_on_a_job(user& u) {
  const auto job = u.transaction("job");
  co_await u.send(http::get("/1"));
  if (u.id() == 0) co_await u.think(1h);
}

TEST_CASE("a transaction that hangs shows, even from the warm-up, although its requests were good") {
  sim::trial what = world(false);
  what.plan.connections = 2;
  what.plan.warmup = GENERATE(0ms, 250ms);
  what.plan.threads = GENERATE(1U, 2U);
  const metrics::run_result result = result_of(what, works_on_a_job);
  check_that(result, "job.min=100ms,job.max>9.9s");
  check_that(result, "job.errors=0");
  CHECK(result.transactions.at(0).outcomes == result.outcomes);
}

task<> is_left_without_requests(user& u) {
  const auto page = u.transaction("page");
  if (u.id() == 0) {
    co_await u.send(http::get("/1"));
    co_return;
  }
  co_await u.think(1ms);
  const auto reply = co_await with_timeout(10ms, u.send(http::get("/1")));
  u.check("answered", !reply.error());
}

TEST_CASE("the wait of a user whom -n leaves without requests is no timeout") {
  sim::trial what = world(false);
  what.plan.connections = 2;
  what.plan.requests = 1;
  const metrics::run_result result = result_of(what, is_left_without_requests);
  CHECK(result.scenario_checks.empty());
  CHECK(counts_of(result) == counts{1, 1, 0, 0, 0, 0});
}

TEST_CASE("a metric refuses what it cannot hold") {
  const double value = GENERATE(-1.0, 0.5, 1e12, std::nan(""));
  const auto records = [&](user& u) {
    u.metric("size").record(value);
    return u.think(1h);
  };
  CHECK(play(world(false), {{"flow", records}}).failure.find("whole numbers") != std::string::npos);
}

}  // namespace cowrk::users_test
