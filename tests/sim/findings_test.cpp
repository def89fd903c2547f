// Seeded runs with a planted cause, and with none.

#include <fmt/ranges.h>

#include "analysis/shard_merge.hpp"
#include "report/result_file.hpp"
#include "sim/tail_world.hpp"
#include "support/catch.hpp"

namespace cowrk::simulated_tail_test {

#ifdef COWRK_SANITIZED
// A run then takes many times as long. The same number may miss, so these only look for faults of memory.
constexpr std::uint64_t seeds = 8;
#else
constexpr std::uint64_t seeds = 100;
#endif

/// How many of the seeds' runs are not as `is_right` wants them.
std::uint64_t misses(std::uint64_t runs, const std::function<void(tail_world&)>& set_up,
                     const std::function<bool(const metrics::run_result&)>& is_right) {
  std::uint64_t missed = 0;
  for (std::uint64_t seed = 1; seed <= runs; ++seed) {
    tail_world world(seed);
    set_up(world);
    const metrics::run_result result = world.run();
    if (is_right(result)) continue;
    ++missed;
    std::vector<std::string> sentences(result.findings.size());
    std::ranges::transform(result.findings, sentences.begin(), &metrics::tail_finding::text);
    WARN(fmt::format("seed {}, -c{} -R{}, spread {}: {}", seed, world.plan.connections, world.plan.rate,
                     static_cast<int>(world.shape), sentences));
  }
  return missed;
}

auto names_only(std::string cause) {
  return [cause = std::move(cause)](const metrics::run_result& result) {
    return names_in(result) == names{cause};
  };
}

bool names_nothing(const metrics::run_result& result) { return result.findings.empty(); }

void slow_down_a_node(tail_world& world) {
  world.plant = [&](exchange& each) { each.takes += each.node == 2 ? 4 * world.usual : 0s; };
}

void pause_every_two_seconds(tail_world& world) {
  world.plant = [&](exchange& each) { each.pause_every(2s, 60ms + 5 * world.usual); };
}

bool names_that_period(const metrics::run_result& result) {
  return names_in(result) == names{"pause"} && std::abs(result.findings[0].period_s.value_or(0) - 2) < 0.05;
}

TEST_CASE("findings: one slow backend is named") {
  CHECK(misses(seeds, slow_down_a_node, names_only("header x-node: node-2")) <= 5);
}

TEST_CASE("findings: one slow path is named") {
  const auto slow_down_the_cart = [](tail_world& world) {
    world.plant = [&](exchange& each) { each.takes += each.path == "/cart" ? 4 * world.usual : 0s; };
  };
  CHECK(misses(seeds, slow_down_the_cart, names_only("path /cart")) <= 5);
}

TEST_CASE("findings: slow new connections are named") {
  const auto slow_down_new_ones = [](tail_world& world) {
    world.plan.requests_per_connection = world.pick<std::uint64_t>({5, 20, 50});
    world.plant = [&](exchange& each) { each.takes += each.nth == 0 ? 8 * world.usual : 0s; };
  };
  CHECK(misses(seeds, slow_down_new_ones, names_only("new_connection")) <= 5);
}

TEST_CASE("findings: a periodic pause is named with its period, and blamed on nothing else") {
  CHECK(misses(seeds, pause_every_two_seconds, names_that_period) <= 5);
}

TEST_CASE("findings: a latency that is pure chance has none") {
  const auto vary_everything = [](tail_world& world) {
    using enum tail_world::spread;
    world.shape =
        world.pick({uniform, exponential, lognormal, heavy, heavy, two_speeds, two_speeds, constant});
    world.plan.requests_per_connection = world.pick<std::uint64_t>({UINT64_MAX, UINT64_MAX, 10, 100});
    world.plan.length = world.pick<duration>({1s, 3s, 10s, 20s});
    world.origins = world.pick<std::size_t>({1, 1, 1, 2});
    // With several origins, a connect is a part of the latency, and so a true cause.
    if (world.origins > 1) world.plan.requests_per_connection = UINT64_MAX;
    const int form = world.pick({0, 0, 0, 1, 2});
    world.plan.http2 = form == 1;
    world.plan.streams = form == 1 ? 4 : 1;
    world.plan.pipeline = form == 2 && world.origins == 1 && world.plan.requests_per_connection > 100 ? 4 : 1;
  };
  CHECK(misses(3 * seeds, vary_everything, names_nothing) <= 2);
}

TEST_CASE("findings: requests that outlast a second are not blamed on the Date of their end") {
  const auto outlast = [](tail_world& world) {
    world.plan.rate = 0;
    world.plan.connections = 32;
    world.plan.length = 3s;
    world.usual = 96ms;
    world.shape = tail_world::spread::two_speeds;
  };
  CHECK(misses(seeds / 4, outlast, names_nothing) == 0);
}

TEST_CASE("findings: other kinds of cause") {
  tail_world world(1);
  world.plan.rate = 0;
  world.plan.connections = 10;
  world.plan.length = 4s;
  world.usual = 5ms;
  world.shape = tail_world::spread::uniform;
  const auto slow_if = [&](auto is_slow) {
    world.plant = [is_slow](exchange& each) { each.takes += is_slow(each) ? 40ms : 0ms; };
    return names_in(world.run());
  };
  using it = exchange&;
  CHECK(slow_if([](it each) { return each.path.starts_with("/items/"); }) ==
        names{"step GET http://127.0.0.1:8000/items/{{seq}}"});
  CHECK(slow_if([](it each) { return each.status == 201; }) == names{"status 201"});
  CHECK(slow_if([](it each) { return each.body_size >= 2048; }) == names{"size >=2048"});
  CHECK(slow_if([](it each) { return each.connection == 3; }).at(0).starts_with("connection "));
  CHECK(slow_if([](it each) {
          if (each.node != 1) each.fields.emplace_back("via", "cache");
          return std::exchange(each.node, 0) == 1;
        }) == names{"missing_header via"});

  // The greater cause comes first.
  world.nodes = 20;
  world.plant = [](exchange& each) {
    if (each.node == 2) each.takes += 90ms;
    if (each.node == 3) each.takes += 30ms;
  };
  CHECK(names_in(world.run()) == names{"header x-node: node-2", "header x-node: node-3"});

  world.origins = 5;
  world.paths = {"/a/{{seq}}", "/a/{{seq}}", "/a/{{seq}}", "/a/{{seq}}", "/a/{{seq}}"};
  world.plant = [](exchange& each) { each.takes += each.origin == 1 ? 40ms : 0ms; };
  CHECK(world.run().findings.at(0).text.find("127.0.0.1:8001") != std::string::npos);
}

TEST_CASE("findings: the shares are those of the run") {
  tail_world world(3);
  world.plan.rate = 3000;
  world.plan.connections = 100;
  world.plan.http2 = GENERATE(false, true);
  world.usual = 2ms;
  world.nodes = 20;
  // A slow body, so that the head has passed before the request is known to be slow.
  world.plant = [](exchange& each) {
    each.body_size += 1;
    each.body_takes = each.node == 2 ? 50ms : 0ms;
  };
  const metrics::run_result result = world.run();
  REQUIRE(names_in(result) == names{"header x-node: node-2"});
  CHECK(result.findings[0].share_of_slow > 0.999);
  CHECK(std::abs(result.findings[0].share_of_all.value_or(0) - 0.05) < 0.015);
  CHECK(result.findings[0].text.starts_with("100% of the slowest 1% have `x-node: node-2`, against "));
}

TEST_CASE("findings: one pause is not blamed on what it caught, nor a slow second on its Date") {
  const auto pause_once = [](tail_world& world) {
    world.plant = [](exchange& each) {
      const duration before = each.takes;
      each.pause(4s, 900ms);
      if (each.takes > before) each.fields.emplace_back("x-queued", "yes");
    };
  };
  const auto names_that_pause = [](const metrics::run_result& result) {
    return names_in(result) == names{"pause"} && !result.findings[0].period_s &&
           std::abs(result.findings[0].first_s - 4) < 0.1 &&
           std::abs(result.findings[0].length_s - 0.9) < 0.15;
  };
  CHECK(misses(seeds / 4, pause_once, names_that_pause) == 0);

  const auto slow_for_a_second = [](tail_world& world) {
    world.usual = std::min<duration>(world.usual, 10ms);
    world.plan.connections = std::min<std::uint64_t>(world.plan.connections, 10);
    world.plant = [](exchange& each) { each.takes *= each.now / 1s == 4 ? 3 : 1; };
  };
  CHECK(misses(seeds / 4, slow_for_a_second, names_nothing) == 0);
}

TEST_CASE("findings: more pauses than are remembered keep their period") {
  tail_world world(1);
  world.plan.rate = 200;
  world.plan.connections = 10;
  world.plan.length = 100s;
  world.usual = 1ms;
  world.plant = [](exchange& each) { each.pause_every(250ms, 50ms); };
  const metrics::run_result result = world.run();
  REQUIRE(names_in(result) == names{"pause"});
  // Of the 400 pauses, the log has room for 256, so the count is given as a lower bound.
  const auto& found = result.findings[0];
  INFO(found.text);
  CHECK(found.pauses > 200);
  CHECK(found.pauses <= 256);
  CHECK(found.text.find("at least " + std::to_string(found.pauses) + " times, every 0.25s") !=
        std::string::npos);
}

TEST_CASE("findings: a slow spell in a closed loop is no series of pauses") {
  const auto spell = [](std::function<duration(exchange&)> extra) {
    return [extra = std::move(extra)](tail_world& world) {
      world.plan.rate = 0;
      world.plan.connections = 10;
      world.plan.length = 3s;
      world.usual = 5ms;
      world.nodes = 3;
      world.plant = [extra](exchange& each) { each.takes += extra(each); };
    };
  };
  const auto is_within = [](const exchange& each) { return each.now > 500ms && each.now < 2500ms; };
  CHECK(misses(seeds / 5, spell([](exchange& each) { return each.now < 600ms ? 60ms : 0ms; }),
               names_nothing) == 0);
  CHECK(misses(seeds / 5, spell([](exchange& each) { return each.now > 2s ? 100ms : 0ms; }), names_nothing) ==
        0);
  CHECK(misses(seeds / 5,
               spell([&](exchange& each) { return is_within(each) && each.body_size % 3 == 0 ? 80ms : 0ms; }),
               names_nothing) == 0);
  CHECK(misses(seeds / 5,
               spell([&](exchange& each) { return is_within(each) && each.node == 1 ? 200ms : 0ms; }),
               names_only("header x-node: node-1")) <= 1);
}

TEST_CASE("findings: a timer that strikes the same turn each time is not blamed on that turn") {
  const auto stall_briefly = [](tail_world& world) {
    world.plan.rate = world.pick({50, 100});
    world.plan.poisson = false;
    world.plan.connections = 10;
    world.plan.length = world.pick<duration>({10s, 20s, 60s});
    world.usual = 1ms;
    world.nodes = 5;
    world.takes_nodes_in_turn = true;
    world.plant = [length = world.pick({9ms, 15ms, 30ms})](exchange& each) {
      each.pause_every(500ms, length);
    };
  };
  const auto names_no_trait = [](const metrics::run_result& result) {
    return result.findings.empty() || names_in(result) == names{"pause"};
  };
  CHECK(misses(seeds / 2, stall_briefly, names_no_trait) == 0);
}

TEST_CASE("findings: a backend is named beside pauses that fill the tail") {
  tail_world world(4);
  world.plan.rate = 500;
  world.plan.connections = 50;
  world.usual = 2ms;
  world.nodes = 20;
  world.plant = [](exchange& each) {
    each.takes += each.node == 2 ? 30ms : 0ms;
    each.pause_every(1s, 200ms);
  };
  const metrics::run_result result = world.run();
  REQUIRE(names_in(result) == names{"pause", "header x-node: node-2"});
  CHECK(result.findings[1].text.find("outside the pauses") != std::string::npos);
}

TEST_CASE("findings: parts of a URL, an item that hangs, and a body that stalls") {
  tail_world world(6);
  world.plan.rate = 0;
  world.plan.connections = 10;
  world.plan.length = 4s;
  world.plan.timeout = 2s;
  world.usual = 3ms;
  const auto slow_with = [&](const char* path, std::string_view part, duration extra) {
    world.paths = {path};
    world.plant = [=](exchange& each) {
      each.takes += (each.path + '.').find(part) != std::string::npos ? extra : 0s;
    };
    return names_in(world.run());
  };
  CHECK(slow_with("/t/{{rand:1:50}}/o/{{seq}}", "/t/7/", 50ms) == names{"path /t/7/..."});
  CHECK(slow_with("/item?id={{rand:1:50}}&page={{seq}}", "id=7&", 50ms) == names{"path ?id=7"});
  CHECK(slow_with("/items/{{rand:1:500}}", "/items/7.", 1h) == names{"path /items/7"});

  world.plan.timeout = 200ms;
  world.plan.abort_on_timeout = true;
  world.plant = [](exchange& each) {
    each.body_takes = std::exchange(each.body_size, 1000) % 50 == 0 ? 1h : 0h;
  };
  const metrics::run_result result = world.run();
  CHECK(names_in(result).empty());
  CHECK(result.tail.slowest.sorted().at(0).body_us() > 150'000);
}

TEST_CASE("findings: one wave of first requests is named with its doubt") {
  tail_world world(2);
  world.plan.rate = GENERATE(0, 500);
  world.plan.connections = 50;
  world.plan.length = 1s;
  world.usual = 10ms;
  world.shape = tail_world::spread::uniform;
  world.plant = [](exchange& each) { each.takes += each.nth == 0 ? 300ms : 0ms; };
  const metrics::run_result result = world.run();
  REQUIRE(names_in(result) == names{"new_connection"});
  CHECK((world.plan.rate > 0 || result.findings[0].text.ends_with("a pause would look the same.")));
}

TEST_CASE("findings: connections that are slow in step make no pause") {
  tail_world world(2);
  world.plan.rate = 0;
  world.plan.connections = 10;
  world.plan.length = 2s;
  world.plan.requests_per_connection = 300;
  world.usual = 1ms;
  world.shape = tail_world::spread::constant;
  world.plant = [](exchange& each) { each.takes += each.nth == 0 ? 100ms : 0ms; };
  CHECK(names_in(world.run()) == names{"new_connection"});
}

TEST_CASE("findings: threads and shards find together what one would") {
  const bool pauses = GENERATE(false, true);
  tail_world world(5);
  world.plan.connections = 12;
  world.usual = 10ms;
  (pauses ? pause_every_two_seconds : slow_down_a_node)(world);
  const auto is_right = [&](const metrics::run_result& result) {
    return pauses ? names_that_period(result) : names_in(result) == names{"header x-node: node-2"};
  };
  world.plan.threads = 2;
  CHECK(is_right(world.run()));

  analysis::shard_merger merger("shard");
  std::vector<std::uint64_t> slowest;
  for (std::uint64_t index = 1; index <= 3; ++index) {
    world.plan.shard = {index, 3};
    metrics::run_result shard = world.run();
    shard.origin.started_at = 1000;
    for (const metrics::sampled_request& each : shard.tail.slowest.sorted())
      slowest.push_back(each.latency_us);
    merger.add(report::parse_results(report::format_result(shard)).front(), "a shard");
  }
  const metrics::run_result whole = merger.finish(false);
  CHECK(is_right(whole));
  std::ranges::sort(slowest, std::greater());
  CHECK(whole.tail.slowest.sorted().back().latency_us == slowest.at(19));
  CHECK(whole.tail.sample.entries().empty());
}

TEST_CASE("findings: a pause of one shard's server alone did not hold every connection") {
  analysis::shard_merger merger("shard");
  for (std::uint64_t index = 1; index <= 2; ++index) {
    tail_world world(5);
    world.plan.connections = 20;
    world.usual = 10ms;
    world.plan.shard = {index, 2};
    if (index == 1) pause_every_two_seconds(world);
    metrics::run_result shard = world.run();
    CHECK(std::ranges::count(names_in(shard), "pause") == (index == 1 ? 1 : 0));
    merger.add(shard, "a shard");
  }
  CHECK(std::ranges::count(names_in(merger.finish(false)), "pause") == 0);
}

}  // namespace cowrk::simulated_tail_test
