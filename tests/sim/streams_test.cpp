// The timings of streams, against servers whose every delay is set.

#include "sim/stream_world.hpp"
#include "wire/grpc/frames.hpp"

namespace cowrk::simulated_streams_test {

const std::string role = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\"}}]}\n\n";
const std::string token = "data: {\"choices\":[{\"delta\":{\"content\":\"a b\"}}]}\n\n";
const std::string finish =
    "data: {\"choices\":[{\"finish_reason\":\"stop\"}],\"usage\":{\"completion_tokens\":6}}\n\n";
const script completion{{3ms, role},    {204ms, token},  {224ms, token},
                        {254ms, token}, {260ms, finish}, {260ms, ""}};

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
  CHECK(shape(result.tpot) == figures{2, 12.5, 12.5, 25});
}

TEST_CASE("goodput counts the streams that meet every limit") {
  using limits = client::goodput_limits;
  using bound = std::pair<duration limits::*, duration>;
  const auto [limit, exact] = GENERATE(bound{&limits::ttft, 204ms}, bound{&limits::tpot, 12500us},
                                       bound{&limits::itl, 30ms}, bound{&limits::latency, 260ms},
                                       bound{&limits::first_event, 3ms}, bound{&limits::event_gap, 201ms});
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
  test.plan.goodput = {.tpot = 5ms};
  const metrics::run_result result = test.run(
      [](int number) { return script{{5ms, number == 0 ? token : role}, {400ms, finish}, {400ms, ""}}; });
  CHECK(result.good_requests == 1);
  CHECK(result.empty_streams == 1);
  CHECK(shape(result.ttft) == figures{2, 5, 400, 405});
  // Six tokens in one event tell nothing of the time between them.
  CHECK(result.tpot.count() == 0);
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
