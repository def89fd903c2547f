// How a WebSocket's messages are paired, timed and waited for.

#include "sim/stream_world.hpp"

namespace cowrk::simulated_streams_test {

world websocket_world(std::string_view message = "hello") {
  world test(reply_kind::whole, false);
  test.plan.url = net::parse_url("ws://127.0.0.1:8000");
  test.plan.body = std::make_shared<const std::string>(message);
  return test;
}

TEST_CASE("a WebSocket's late greeting is noticed, however the run goes") {
  world test = websocket_world();
  const std::string reply = GENERATE("hello", "another text");
  const duration slowness = GENERATE(duration(2ms), duration(200ms), duration(1900ms));
  const std::size_t greetings = GENERATE(1U, 3U);
  using shaping = void (*)(engine::plan&);
  const shaping shape_run = GENERATE(
      as<shaping>(), [](engine::plan& run) { run.requests = 1; }, [](engine::plan& run) { run.requests = 2; },
      [](engine::plan& run) { run.requests = 50; }, [](engine::plan& run) { run.length = 100ms; },
      [](engine::plan& run) { run.length = 3s; },
      [](engine::plan& run) { run.warmup = run.length.emplace(1s); },
      [](engine::plan& run) {
        run.requests = 40;
        run.pipeline = 2;
      },
      [](engine::plan& run) {
        run.requests = 5;
        run.requests_per_connection = 1;
      });
  shape_run(test.plan);
  test.unprompted = script(greetings, {1ms, "welcome"});
  // The rig answers once for each arrival of bytes.
  const metrics::run_result result = test.run(script(test.plan.pipeline, {slowness, reply}));
  CHECK(result.unasked_messages > 0);
  CHECK_FALSE(passes(result, "mean<1m"));
  CHECK_FALSE(passes(result, "rps>0"));
}

TEST_CASE("an acknowledgement long before its reply is noticed, however short the run is") {
  world test = websocket_world(R"({"id":1})");
  if (GENERATE(false, true)) test.plan.messages.set_id("/id");
  if (GENERATE(false, true)) {
    test.plan.requests = 40;
  } else {
    test.plan.length = GENERATE(duration(100ms), duration(4s));
  }
  test.plan.requests_per_connection = GENERATE(std::uint64_t{1}, std::uint64_t{20}, UINT64_MAX);
  const duration delay = GENERATE(duration(500ms), duration(1900ms));
  // Each message that is taken for a reply brings another request, so two for each would multiply them.
  const metrics::run_result result = test.run([&](int number) {
    script parts{{3ms, R"({"id":1,"ack":true})"}};
    if (number < 40 || test.plan.requests_per_connection != UINT64_MAX)
      parts.emplace_back(delay, R"({"id":1,"result":7})");
    return parts;
  });
  CHECK(result.unasked_messages > 0);
  CHECK_FALSE(passes(result, "p50<150ms"));
}

TEST_CASE("a server that only greets or pushes passes no check") {
  world test = websocket_world();
  if (GENERATE(false, true)) {
    test.unprompted = every(1600ms, 10, "tick");
    test.plan.length = 4s;
  } else {
    test.unprompted = {{20ms, "welcome"}};
    test.plan.requests = GENERATE(1, 30);
    test.plan.requests_per_connection = 1;
  }
  const metrics::run_result result = test.run(script{});
  CHECK(result.requests.responses > 0);
  for (const char* check : {"p99<1m", "errors=0", "good>99%", "rps>0"}) CHECK_FALSE(passes(result, check));
}

TEST_CASE("a silent WebSocket is opened only where a greeting could have gone unnoticed") {
  world test = websocket_world();
  const auto [reply, requests, openings] = GENERATE(
      table<std::string, std::uint64_t, int>({{"hello", 3, 1}, {"another", 3, 2}, {"another", 16, 1}}));
  test.plan.requests = requests;
  const metrics::run_result result = test.run(script{{10ms, reply}});
  CHECK(test.openings == openings);
  CHECK(result.upgrade_time.count() == 1);
  CHECK(passes(result, "errors=0"));
}

TEST_CASE("listening for surplus messages changes no figure") {
  world test = websocket_world();
  test.plan.length = 1050ms;
  test.plan.requests_per_connection = GENERATE(std::uint64_t{2}, UINT64_MAX);
  const metrics::run_result result = test.run(script{{100ms, "another text"}});
  CHECK(result.unasked_messages == 0);
  CHECK(counts_of(result) == counts{11, 10, 0, 1, 0, 0});
  CHECK(shape(result.latency) == figures{10, 100, 100, 1000});
  CHECK(result.duration_s == 1.05);
  CHECK(passes(result, "mean<101ms"));
}

TEST_CASE("a WebSocket that opens after the end sends only to find a late reply") {
  world test = websocket_world();
  const auto [reply, is_acknowledgement, late_requests] = GENERATE(table<std::string, bool, std::uint64_t>(
      {{"hello", false, 0}, {"another", false, 1}, {"ack", true, 1}}));
  test.plan.connections = 3;
  test.plan.requests_per_connection = 1;
  test.plan.length = 250ms;
  test.upgrade_time = 100ms;
  script parts{{1ms, reply}};
  if (is_acknowledgement) parts.emplace_back(500ms, "result");
  std::uint64_t messages = 0;
  const metrics::run_result result = test.run([&](int /*number*/) {
    ++messages;
    return parts;
  });
  CHECK(counts_of(result) == counts{9, 9, 0, 0, 0, 0});
  // The rig also answers the closing frame of each socket that was used.
  CHECK(messages == 2 * 9 + late_requests);
  CHECK(passes(result, "errors=0") == !is_acknowledgement);
}

TEST_CASE("skipped messages shift no reply") {
  world test = websocket_world(R"({"id":1})");
  test.plan.requests = 3;
  if (GENERATE(false, true)) {
    test.plan.messages.set_id("/id=/to");
  } else {
    test.plan.messages.add_skip("welcome");
    test.plan.messages.add_skip("/type=tick");
  }
  const metrics::run_result result = test.run(script{
      {1ms, "welcome!"}, {2ms, R"({"type":"tick","to":null})"}, {90ms, R"({"type":"reply","to":"1"})"}});
  CHECK(shape(result.latency) == figures{3, 90, 90, 270});
  CHECK(result.skipped_messages == 6);
  CHECK(passes(result, "max<91ms"));
}

TEST_CASE("heartbeats keep no run waiting for a reply that was lost") {
  world test = websocket_world(R"({"id":1})");
  test.plan.requests = 1;
  test.plan.length.reset();
  test.plan.messages.add_skip("tick");
  if (GENERATE(false, true)) test.plan.messages.set_id("/id");
  using pieces = std::pair<std::string, std::string>;
  const auto [start, rest] =
      GENERATE(pieces("\x81\x04tick", ""), pieces("\x81\x04ti", "ck"), pieces("\x89\x01!", ""));
  for (int second = 1; second <= 60; ++second) {
    test.unprompted_bytes.emplace_back(1s * second, start);
    if (!rest.empty()) test.unprompted_bytes.emplace_back(1s * second + 10ms, rest);
  }
  const metrics::run_result result = test.run(script{});
  CHECK(result.cut_short == "the server stopped answering");
  CHECK(result.duration_s >= 10);
  // The first part of the first heartbeat might have been the reply's.
  CHECK(result.duration_s < (rest.empty() ? 11 : 12));
}

TEST_CASE("a WebSocket's reply may take long to arrive, and a subscription may rest") {
  world test = websocket_world();
  test.plan.requests = 1;
  test.plan.length.reset();
  const std::string way = GENERATE("trickles", "starts late", "has pings between", "subscription");
  if (way == "trickles") {
    test.unprompted_bytes = every(1s, 30, "a");
    test.unprompted_bytes.emplace_back(1ms, "\x81\x1e");
  } else if (way == "starts late") {
    test.unprompted_bytes = {{8s, "\x81\x04x"}, {16s, "y"}, {24s, "z"}, {30s, "!"}};
  } else if (way == "has pings between") {
    test.plan.messages.add_skip("tick");
    test.unprompted_bytes = every(2s, 14, std::string("\x89\x01!\x00\x01x", 6));
    test.unprompted_bytes.insert(test.unprompted_bytes.end(),
                                 {{1ms, "\x81\x04tick"}, {2ms, "\x01\x01x"}, {30s, "\x80\x01x"}});
  } else {
    test.plan.replies.are = reply_kind::events;
    test.plan.receives_only = true;
    test.plan.body.reset();
    test.plan.messages.add_skip("tick");
    test.unprompted = every(1s, 29, "tick");
    test.unprompted.insert(test.unprompted.end(), {{29500ms, "event"}, {30s, ""}});
  }
  const metrics::run_result result = test.run(script{});
  CHECK(result.cut_short.empty());
  CHECK(shape(result.latency) == figures{1, 30000, 30000, 30000});
}

TEST_CASE("an id that repeats pairs no better than the order") {
  world test = websocket_world(R"({"id":1})");
  test.plan.requests = 3;
  test.plan.messages.set_id("/id");
  CHECK_FALSE(passes(test.run(script{{1ms, R"({"id":1})"}, {90ms, R"({"id":1})"}}), "mean<1m"));
}

TEST_CASE("a subscription's skipped messages are no events") {
  world test = websocket_world();
  test.plan.replies.are = reply_kind::events;
  test.plan.receives_only = true;
  test.plan.requests = 1;
  test.plan.body.reset();
  test.plan.messages.add_skip("welcome");
  const metrics::run_result result = test.run(script{{1ms, "welcome"}, {70ms, "a"}, {80ms, ""}});
  CHECK(shape(result.first_event) == figures{1, 70, 70, 70});
  CHECK(result.skipped_messages == 1);
}

TEST_CASE("replies that come in one read are each counted, also just before a close") {
  world test = websocket_world();
  test.plan.requests = test.plan.pipeline = 5;
  test.unprompted_bytes = {{10ms, "\x81\1a\x81\1b"}, {30ms, "\x81\1c\x81\1d\x88\2\3\xe9"}};
  const metrics::run_result result = test.run(script{});
  CHECK(shape(result.latency) == figures{4, 10, 30, 80});
  CHECK((result.requests.responses == 4 && result.errors.total() == 1));
}

TEST_CASE("a WebSocket's replies and subscriptions are timed exactly") {
  world echo = websocket_world();
  echo.plan.requests = 4;
  echo.plan.pipeline = 2;
  CHECK(shape(echo.run(script{{10ms, "a"}, {30ms, "b"}}).latency) == figures{4, 10, 30, 80});

  world held(reply_kind::events, false);
  held.plan.url = echo.plan.url;
  held.plan.receives_only = true;
  held.plan.requests = 2;
  const metrics::run_result result = held.run(script{{1500ms, "a"}, {3s, "b"}, {4s, ""}});
  CHECK(result.errors.total() == 0);
  CHECK(shape(result.first_event) == figures{2, 1500, 1500, 3000});
  CHECK(shape(result.event_gap) == figures{2, 1500, 1500, 3000});
  CHECK(shape(result.latency) == figures{2, 4000, 4000, 8000});
}

}  // namespace cowrk::simulated_streams_test
