// The slowest requests, groups and Server-Timing, where every time is known.

#include "analysis/checks.hpp"
#include "metrics/value_names.hpp"
#include "sim/tail_world.hpp"
#include "support/catch.hpp"

namespace cowrk::simulated_tail_test {

using numbers = std::vector<std::uint64_t>;

/// One connection, on which each request takes a millisecond.
tail_world steady_world(std::uint64_t requests) {
  tail_world world(1);
  world.plan.rate = 0;
  world.plan.poisson = false;
  world.plan.connections = 1;
  world.plan.requests = requests;
  world.plan.length = 100s;
  world.paths = {"/items/{{seq}}"};
  world.nodes = 4;
  world.takes_nodes_in_turn = true;
  world.shape = tail_world::spread::constant;
  world.usual = 1ms;
  world.delay = {};
  return world;
}

numbers phases_of(const metrics::sampled_request& each) {
  return {each.waiting_us, each.connect_us, each.tls_us, each.first_byte_us, each.body_us()};
}

metrics::verdict verdict_on(const metrics::run_result& result, std::string_view check) {
  return analysis::apply_checks(analysis::parse_checks(check), result).front().state;
}

TEST_CASE("slowest: each has its own request, head and times") {
  tail_world world = steady_world(15000);
  world.plan.http2 = GENERATE(false, true);
  world.plant = [](exchange& each) {
    each.fields.emplace_back("x-nth", std::to_string(each.nth));
    each.body_size = 10 + each.nth % 7;
    if (each.nth == 14000) each.takes = 70ms;
    if (each.nth == 14500) each.body_takes = 89ms;
    if (each.nth > 100 && each.nth <= 130) each.takes += 1ms * (each.nth - 100);
  };
  const std::vector<metrics::sampled_request> slowest = world.run().tail.slowest.sorted();
  REQUIRE(slowest.size() == 20);
  CHECK(phases_of(slowest[0]) == numbers{0, 0, 0, 1000, 89000});
  CHECK(phases_of(slowest[1]) == numbers{0, 0, 0, 70000, 0});
  CHECK(std::abs(slowest[1].due_s - 14.465) < 1e-6);
  for (std::size_t i = 0; i < slowest.size(); ++i) {
    const std::uint64_t nth = i < 2 ? 14500 - 500 * i : 132 - i;
    const metrics::sampled_request& each = slowest[i];
    INFO(i);
    CHECK(metrics::view_of(each.head).find(fmt::format("x-nth: {}\r\n", nth)) != std::string::npos);
    CHECK(each.named->line == fmt::format("GET /items/{}", nth + 1));
    CHECK(each.body_size == 10 + nth % 7);
    CHECK(metrics::view_of(each.address) == "127.0.0.1:8000");
    CHECK(each.connection == 1);
    CHECK_FALSE(each.is_on_new_connection);
  }
}

TEST_CASE("slowest: a response of a pipeline keeps its own head") {
  tail_world world = steady_world(4000);
  world.plan.pipeline = 8;
  world.plant = [](exchange& each) {
    each.status = 200;
    each.fields.emplace_back("x-path", each.path);
    if (each.nth % 1000 == 3) each.takes = 50ms;
  };
  for (const metrics::sampled_request& each : world.run().tail.slowest.sorted()) {
    CHECK(each.latency_us == 50000);
    CHECK(metrics::view_of(each.head).find(fmt::format("x-path: {}\r\n", each.named->line.substr(4))) !=
          std::string::npos);
  }
}

TEST_CASE("slowest: under a rate, the wait for a connection and its opening are told apart") {
  tail_world world = steady_world(2);
  world.plan.rate = 100;
  world.plan.requests_per_connection = 1;
  world.delay = 1ms;
  world.plant = [](exchange& each) { each.takes = each.connection == 0 ? 30ms : 25ms; };
  const std::vector<metrics::sampled_request> slowest = world.run().tail.slowest.sorted();
  REQUIRE(slowest.size() == 2);
  const metrics::sampled_request& first = slowest[1];
  const metrics::sampled_request& second = slowest[0];
  CHECK(second.connection == 2);
  CHECK(second.is_on_new_connection);
  CHECK(std::abs(static_cast<double>(second.waiting_us + 10000) - static_cast<double>(first.latency_us)) <=
        1);
  CHECK(second.connect_us >= 2000);
  CHECK(std::abs(static_cast<double>(second.connect_us) - second.opening_connect_us) <= 1);
  // The first was opened before the clock started.
  CHECK(first.connect_us == 0);
  CHECK(first.opening_connect_us >= 2000);
}

TEST_CASE("slowest: the sample does not grow with the run") {
  tail_world world = steady_world(60000);
  world.shape = tail_world::spread::exponential;
  CHECK(world.run().tail.sample.entries().size() < 900);
}

TEST_CASE("groups: each value has its own arrivals, and checks can name it") {
  tail_world world = steady_world(400);
  world.plan.http2 = GENERATE(false, true);
  world.plan.timeout = 30ms;
  world.plan.groups = {client::grouping::key::header, "x-zone", "header:X-Zone"};
  world.plant = [](exchange& each) {
    if (each.node > 0) each.fields.emplace_back("x-zone", each.node == 1 ? "east" : "west");
    each.takes = each.now == 1ms ? 40ms : 1ms * static_cast<int>(each.node + 1);
    each.status = each.node == 3 ? 503 : 200;
  };
  metrics::run_result result = world.run();
  REQUIRE(result.groups.size() == 3);
  const auto summary = [&](std::size_t index) {
    const metrics::step& group = result.groups[index];
    CHECK(group.is_balanced());
    return fmt::format("{} {} {} {} {} {}", group.name, group.requests.responses,
                       group.outcomes[metrics::outcome::late], group.outcomes[metrics::outcome::wrong],
                       group.latency.min(), group.latency.max());
  };
  CHECK(summary(0) == "(none) 100 0 0 1000 1000");
  CHECK(summary(1) == "east 100 1 0 2000 40000");
  CHECK(summary(2) == "west 200 0 100 3000 4000");
  CHECK(verdict_on(result, "west.max<=4ms") == metrics::verdict::passed);
  CHECK(verdict_on(result, "west.5xx<50%") == metrics::verdict::failed);
  CHECK(verdict_on(result, "east.errors=1") == metrics::verdict::passed);
  CHECK(verdict_on(result, "north.p99<1s") == metrics::verdict::no_data);
}

TEST_CASE("groups: an address that stops answering fails its checks") {
  tail_world world = steady_world(1'000'000);
  world.plan.length = 2s;
  world.plan.connections = 4;
  world.origins = 2;
  world.paths = {"/a", "/b"};
  world.plan.groups = {client::grouping::key::address, "", "address"};
  world.plant = [](exchange& each) { each.takes += each.origin == 1 && each.now > 1s ? 1h : 0h; };
  const metrics::run_result result = world.run();
  CHECK(verdict_on(result, "127.0.0.1:8000.max<10ms") != metrics::verdict::no_data);
  CHECK(verdict_on(result, "127.0.0.1:8001.max<500ms") == metrics::verdict::failed);
  CHECK(verdict_on(result, "127.0.0.1:8001.errors<1%") == metrics::verdict::failed);
}

TEST_CASE("groups: past the limit, no name has only a part of its figures") {
  tail_world world = steady_world(300);
  world.plan.groups = {client::grouping::key::header, "x-id", "header:X-Id"};
  std::uint64_t first = 0;
  world.plant = [&](exchange& each) {
    each.fields.emplace_back("x-id", std::to_string((first + each.nth) % 150));
  };
  metrics::run_result whole = world.run();
  CHECK(whole.groups.size() == metrics::most_values + 1);
  first = 30;
  whole.merge(world.run());
  // Only 30 to 99 were among the first hundred of both.
  REQUIRE(whole.groups.size() == 71);
  for (const metrics::step& group : whole.groups)
    CHECK(group.requests.responses == (group.name == "(other)" ? 320 : 4));
}

TEST_CASE("Server-Timing: each metric becomes a histogram, without the warm-up") {
  tail_world world = steady_world(100);
  world.plan.http2 = GENERATE(false, true);
  world.plan.warmup = 10ms;
  world.plan.reads_server_timing = true;
  world.plant = [](exchange& each) {
    each.fields.emplace_back(
        "server-timing",
        fmt::format("db;dur={}, miss", each.now < 10ms ? 900 : 0.25 * static_cast<double>(each.node)));
    each.fields.emplace_back("server-timing", R"(app;desc="a, b;dur=9";dur=2)");
  };
  const metrics::run_result result = world.run();
  REQUIRE(result.server_timings.size() == 2);
  CHECK(result.server_timings[1].latency.count() == 100);
  CHECK(result.server_timings[1].latency.sum() == 25 * (250 + 500 + 750));
  CHECK(verdict_on(result, "server_timing.app.max=2ms") == metrics::verdict::passed);
  CHECK(verdict_on(result, "server_timing.db.p99<700us") == metrics::verdict::failed);
  CHECK(verdict_on(result, "server_timing.miss.p99<1s") == metrics::verdict::no_data);
  CHECK(verdict_on(result, "server_timing.db.errors<1") == metrics::verdict::no_data);
}

}  // namespace cowrk::simulated_tail_test
