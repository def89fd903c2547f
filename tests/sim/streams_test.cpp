// The timings of streams, against servers whose every delay is set.

#include "analysis/checks.hpp"
#include "engine/run.hpp"
#include "sim/http2_frames.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"
#include "wire/grpc/frames.hpp"
#include "wire/websocket/frames.hpp"
#include "wire/websocket/upgrade.hpp"
#include "workloads/fixed/fixed_workload.hpp"

namespace cowrk::simulated_streams_test {

using namespace std::chrono_literals;
namespace h2 = sim::h2;
using client::reply_kind;
using test::counts;
using test::counts_of;

/// Bytes of the body, so long after the request. Empty ones end it.
using script = std::vector<std::pair<duration, std::string>>;

const std::string role = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\"}}]}\n\n";
const std::string token = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n";
const std::string finish =
    "data: {\"choices\":[{\"finish_reason\":\"stop\"}],\"usage\":{\"completion_tokens\":6}}\n\n";
const script completion{{3ms, role},    {204ms, token},  {224ms, token},
                        {254ms, token}, {260ms, finish}, {260ms, ""}};

script every(duration gap, int times, const std::string& bytes) {
  script parts;
  for (int i = 1; i <= times; ++i) parts.emplace_back(gap * i, bytes);
  return parts;
}

std::string literal_field(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", '\0', static_cast<char>(name.size()), name,
                     static_cast<char>(value.size()), value);
}

struct world {
  explicit world(reply_kind kind, bool http2 = GENERATE(false, true)) {
    plan.url = net::parse_url("http://127.0.0.1:8000");
    plan.connections = plan.threads = 1;
    plan.replies.are = kind;
    plan.http2 = http2;
  }

  /// `answer` gives the script for each request, by its number.
  metrics::run_result run(const std::function<script(int)>& answer) {
    const bool like_io_uring = GENERATE(false, true);
    plan.executor.factory = [&](const io::executor_options& options) {
      auto loop =
          std::make_unique<sim::executor>(options, 1, sim::network_conditions{.delay = {}}, like_io_uring);
      auto host = std::make_unique<test::scripted_host>();
      host->script = [&](test::conversation& with) { serve(with, answer); };
      loop->net.hosts.push_back(std::move(host));
      return loop;
    };
    engine::run_observer quiet;
    engine::run_outcome outcome = engine::run(plan, *fixed::make_fixed_workload(), quiet);
    CHECK(outcome.failure.empty());
    return std::move(outcome.result);
  }
  metrics::run_result run(const script& parts) {
    return run([&](int /*number*/) { return parts; });
  }

  engine::plan plan;
  /// What the server sends on each WebSocket, so long after its upgrade.
  script unprompted;
  /// The same, but these bytes are not made into frames.
  script unprompted_bytes;
  duration upgrade_time{};
  int openings = 0;

 private:
  void serve(test::conversation& with, const std::function<script(int)>& answer) {
    if (plan.http2 && with.handled == 0) {
      with.client.write(h2::greeting(100));
      with.handled = h2::preface_size;
    }
    while (with.handled < with.arrived().size()) {
      const std::string_view input = with.arrived().substr(with.handled);
      with.handled +=
          plan.http2 ? h2::frame_head_size + h2::from_big_endian(input.substr(0, 3)) : input.size();
      if (plan.http2 && input[3] != h2::headers) continue;
      const std::uint32_t stream = plan.http2 ? h2::from_big_endian(input.substr(5, 4)) : 0;
      if (plan.url.is_websocket() && input.starts_with("GET")) {
        send_later(with, upgrade_time,
                   fmt::format("HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: "
                               "upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
                               wire::accept_key_for(wire::list_items(input, "sec-websocket-key").at(0))));
        ++openings;
        for (const auto& [delay, bytes] : unprompted) send_later(with, delay, framed(bytes, 0));
        for (const auto& [delay, bytes] : unprompted_bytes) send_later(with, delay, bytes);
        if (!plan.receives_only) continue;
      } else if (!plan.url.is_websocket()) {
        with.client.write(head(stream));
      }
      for (const auto& [delay, bytes] : answer(requests_++)) send_later(with, delay, framed(bytes, stream));
    }
  }

  static void send_later(test::conversation& with, duration delay, const std::string& bytes) {
    with.client.net.after(delay, [&client = with.client, bytes] { client.write(bytes); });
  }

  [[nodiscard]] std::string head(std::uint32_t stream) const {
    if (!plan.http2)
      return "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    return h2::frame(h2::headers, h2::end_headers, stream,
                     "\x88" + literal_field("content-type",
                                            plan.replies.method ? "application/grpc" : "text/event-stream"));
  }

  [[nodiscard]] std::string framed(const std::string& bytes, std::uint32_t stream) const {
    if (plan.url.is_websocket()) {
      std::string frame;
      wire::append_frame(frame, bytes.empty() ? wire::opcode::close : wire::opcode::text, bytes);
      return frame;
    }
    if (!plan.http2) return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    if (bytes.empty() && plan.replies.method)
      return h2::frame(h2::headers, h2::end_headers | h2::end_stream, stream,
                       literal_field("grpc-status", "0"));
    return h2::frame(h2::data, bytes.empty() ? h2::end_stream : 0, stream, bytes);
  }

  int requests_ = 0;
};

/// The count, the least, the most and the sum, in milliseconds.
std::vector<double> shape(const metrics::histogram& samples) {
  return {static_cast<double>(samples.count()), static_cast<double>(samples.min()) / 1000,
          static_cast<double>(samples.max()) / 1000, samples.sum() / 1000};
}

using figures = std::vector<double>;

bool passes(const metrics::run_result& result, std::string_view check) {
  return analysis::apply_checks(analysis::parse_checks(check), result).front().passed();
}

TEST_CASE("each timing of a model's stream is exact") {
  world test(reply_kind::model_events);
  test.plan.requests = 2;
  test.plan.timeout = 210ms;
  const metrics::run_result result = test.run(completion);
  CHECK(counts_of(result) == counts{2, 2, 0, 0, 0, 0});
  CHECK(result.errors.total() + result.requests.late == 0);
  CHECK(result.events == 10);
  CHECK(result.output_tokens == 12);
  CHECK(shape(result.latency) == figures{2, 260, 260, 520});
  CHECK(shape(result.first_event) == figures{2, 3, 3, 6});
  CHECK(shape(result.event_gap) == figures{8, 6, 201, 514});
  CHECK(shape(result.ttft) == figures{2, 204, 204, 408});
  CHECK(shape(result.itl) == figures{4, 20, 30, 100});
  CHECK(shape(result.tpot) == figures{2, 10, 10, 20});
}

TEST_CASE("goodput counts the streams that meet every limit") {
  using limits = client::goodput_limits;
  const auto [limit, exact] =
      GENERATE(std::pair{&limits::ttft, 204ms}, std::pair{&limits::tpot, 10ms}, std::pair{&limits::itl, 30ms},
               std::pair{&limits::latency, 260ms}, std::pair{&limits::first_event, 3ms},
               std::pair{&limits::event_gap, 201ms});
  const bool is_met = GENERATE(false, true);
  world test(reply_kind::model_events, false);
  test.plan.requests = 3;
  test.plan.goodput.emplace().*limit = exact - duration(is_met ? 0 : 1);
  CHECK(test.run(completion).good_requests == (is_met ? 3 : 0));
}

TEST_CASE("under a rate, the first token counts from the due time, also for what was never sent") {
  world test(reply_kind::model_events);
  test.plan.rate = 10;
  test.plan.length = 750ms;
  const metrics::run_result result = test.run(completion);
  // Sent at 0, 260 and 520 ms. Of the backlog, only the one due at 300 ms has waited for longer than is
  // usual.
  CHECK(shape(result.ttft) == figures{3, 204, 524, 204 + 364 + 524});
  CHECK(result.requests.unsent == 5);

  world stuck(reply_kind::model_events, test.plan.http2);
  stuck.plan.rate = 1;
  stuck.plan.length = 2500ms;
  const metrics::run_result queued =
      stuck.run([](int number) { return number == 0 ? completion : every(100ms, 50, ": wait\n"); });
  CHECK(shape(queued.ttft) == figures{3, 204, 1500, 204 + 1500 + 500});
  CHECK(queued.errors.total() == 0);
  CHECK_FALSE(passes(queued, "ttft.p99<1s"));
}

TEST_CASE("a stream that is alive at the end is no error and no slow response") {
  world test(reply_kind::events);
  test.plan.length = 10'050ms;
  test.plan.warmup = GENERATE(0s, 3s);
  const metrics::run_result result = test.run(every(1900ms, 20, token));
  CHECK(counts_of(result) == counts{1, 0, 0, 1, 0, 0});
  CHECK(result.errors.total() + result.latency.count() + result.long_waits == 0);
  CHECK(result.outage_s == 0);
  CHECK(result.events == 5);
  CHECK(result.event_gap.max() == 1'900'000);
  CHECK(passes(result, "errors=0"));
  CHECK_FALSE(passes(result, "p99<1s"));
}

TEST_CASE("a stream from the warm-up counts from its end: its tokens, and its failure") {
  world test(reply_kind::model_events);
  test.plan.warmup = 214ms;
  test.plan.length = 290ms;
  // Two of the first stream's three outputs are worth four tokens, and so are the two of the open second.
  CHECK(test.run(completion).output_tokens == 8);

  world cut(reply_kind::model_events, test.plan.http2);
  cut.plan.warmup = 500ms;
  cut.plan.length = 600ms;
  CHECK(cut.run(script{{100ms, token}, {1s, ""}}).errors.causes == test::causes{{"llm_unfinished", 1}});
}

TEST_CASE("an open stream that has missed a limit counts against goodput") {
  const bool is_crawling = GENERATE(false, true);
  world test(reply_kind::model_events);
  test.plan.length = 2300ms;
  test.plan.goodput = {.ttft = 400ms, .tpot = 50ms};
  const metrics::run_result result = test.run(
      [&](int number) { return number == 0 ? completion : every(300ms, 20, is_crawling ? token : role); });
  CHECK(metrics::figure_named("goodput").as_share().value_of(result) == 0.5);
  // Events without tokens do not end an outage.
  CHECK(passes(result, "goodput=50%") == is_crawling);
  CHECK(passes(result, "tpot.p99<50ms") == !is_crawling);
}

TEST_CASE("a stream without output is no goodput, and its wait is in the time to the first token") {
  world test(reply_kind::model_events);
  test.plan.requests = 2;
  test.plan.goodput = {.tpot = 1ms};
  const metrics::run_result result = test.run(
      [](int number) { return script{{5ms, number == 0 ? token : role}, {400ms, finish}, {400ms, ""}}; });
  CHECK(result.good_requests == 1);
  CHECK(result.empty_streams == 1);
  CHECK(shape(result.ttft) == figures{2, 5, 400, 405});
  // Six tokens in one event tell nothing of the time between them.
  CHECK(result.tpot.count() == 0);
}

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

TEST_CASE("the timeout limits silence") {
  world test(reply_kind::model_events);
  test.plan.requests = 1;
  test.plan.abort_on_timeout = GENERATE(false, true);
  const metrics::run_result result =
      test.run(script{{1s, token}, {2500ms, ": alive\n"}, {5s, finish}, {5s, ""}});
  CHECK(result.errors.causes == test::causes{{"timeout", 1}});
  CHECK(result.outcomes[metrics::outcome::good] == 0);
  CHECK(result.latency.max() == (test.plan.abort_on_timeout ? 4'500'000 : 5'000'000));
  CHECK(result.event_gap.max() == (test.plan.abort_on_timeout ? 3'500'000 : 4'000'000));
}

TEST_CASE("a stream that has fallen silent at the end is a timeout, and an outage") {
  world test(reply_kind::events);
  test.plan.length = 5s;
  const metrics::run_result result = test.run(every(100ms, 10, token));
  CHECK(result.errors.timeout == 1);
  CHECK(result.event_gap.max() == 4'000'000);
  CHECK(result.outage_s == 4);
  CHECK_FALSE(result.has_answers());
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

struct plain_method final : wire::grpc_method {
  [[nodiscard]] std::string encode(std::string_view json) const override { return std::string(json); }
  [[nodiscard]] std::optional<std::string> decode(std::string_view message) const override {
    return std::string(message);
  }
};

TEST_CASE("a gRPC stream's messages are timed exactly, and its deadline is for all of it") {
  world test(reply_kind::grpc, true);
  const auto method = std::make_shared<plain_method>();
  method->gives_stream = test.plan.abort_on_timeout = true;
  test.plan.replies.method = method;
  test.plan.body = std::make_shared<const std::string>();
  test.plan.requests = 2;
  std::string message;
  wire::append_grpc_message(message, "x");
  const metrics::run_result result = test.run([&](int number) {
    return number == 0 ? script{{40ms, message}, {50ms, message}, {70ms, ""}} : every(600ms, 9, message);
  });
  CHECK(shape(result.latency) == figures{2, 70, 2000, 2070});
  CHECK(shape(result.first_event) == figures{2, 40, 600, 640});
  CHECK(result.events == 5);
  CHECK(passes(result, "grpc_status.OK=50%"));
  CHECK(passes(result, "grpc_status.DEADLINE_EXCEEDED=1"));
}

}  // namespace cowrk::simulated_streams_test
