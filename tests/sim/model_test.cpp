// A model's figures, against servers whose every delay is set.

#include "analysis/caveats.hpp"
#include "sim/stream_world.hpp"

namespace cowrk::simulated_streams_test::models {

std::string chunk(std::string_view member, std::string_view text, int index = 0) {
  return fmt::format(R"(data: {{"choices":[{{"index":{},"delta":{{"{}":"{}"}}}}]}}{})", index, member, text,
                     "\n\n");
}
std::string content(std::string_view text, int index = 0) { return chunk("content", text, index); }
std::string stop(int index = 0) {
  return fmt::format(R"(data: {{"choices":[{{"index":{},"finish_reason":"stop"}}]}}{})", index, "\n\n");
}
std::string usage(int tokens, int reasoning = 0) {
  return fmt::format(
      R"(data: {{"usage":{{"completion_tokens":{},"completion_tokens_details":{{"reasoning_tokens":{}}}}}}}{})",
      tokens, reasoning, "\n\n");
}

/// So many times the same bytes, each after a pause.
struct stretch {
  int times;
  duration pause;
  std::string bytes;
};

script answer_of(const std::vector<stretch>& stretches, const std::string& ending) {
  script parts;
  duration at{};
  for (const stretch& each : stretches) {
    for (int i = 0; i < each.times; ++i) parts.emplace_back(at += each.pause, each.bytes);
  }
  if (!ending.empty()) parts.emplace_back(at, ending);
  parts.emplace_back(at, "");
  return parts;
}

struct one_answer : world {
  one_answer() : world(reply_kind::model_events, false) {
    plan.requests = 1;
    plan.length.reset();
    plan.timeout = 60s;
  }
};

TEST_CASE("tpot is the time of the tokens that were seen to be made, divided by those") {
  struct example {
    const char* name;
    std::vector<stretch> stretches;
    std::string ending;
    double tpot_ms;
    std::uint64_t tokens;
  };
  const std::string word = content(" word");
  const std::string four = content(" four more such words");
  const std::string thought = chunk("reasoning_content", " well");
  const std::string summary = chunk("reasoning", "I weigh up all of the many ways in which this could go");
  const std::vector<example> examples{
      {"plain", {{11, 50ms, word}}, usage(11), 50, 11},
      {"a token that ends it", {{11, 50ms, word}}, usage(12), 50, 12},
      {"hidden reasoning", {{5, 50ms, word}}, usage(505, 500), 50, 505},
      {"hidden reasoning, counted apart", {{5, 50ms, word}}, usage(5, 500), 50, 505},
      {"hidden tokens before code",
       {{1, 3s, content("self")}, {9, 50ms, content(".name")}, {10, 50ms, content("):")}},
       usage(60),
       50,
       60},
      {"hidden tokens before Chinese",
       {{1, 3s, content("世界")}, {19, 50ms, content("世界")}},
       usage(80),
       50,
       80},
      {"hidden tokens, and an event of two words",
       {{1, 1s, content(" two words")}, {19, 50ms, word}},
       usage(40),
       50,
       40},
      {"a usage with absurd reasoning", {{5, 50ms, word}}, usage(1'000'005, 1'000'000), 50, 5},
      {"hidden reasoning that is not stated", {{1, 25s, word}, {20, 50ms, word}}, usage(521), 50, 521},
      {"a little of that", {{1, 300ms, word}, {20, 50ms, word}}, usage(26), 50, 26},
      {"that before events of many tokens", {{1, 5s, four}, {4, 200ms, four}}, usage(120), 50, 120},
      {"reasoning that is shown", {{6, 20ms, thought}, {5, 80ms, word}}, usage(11, 6), 50, 11},
      {"a summary of reasoning", {{30, 10ms, summary}, {5, 50ms, word}}, usage(505, 500), 50, 505},
      {"empty tokens after", {{2, 50ms, word}, {6, 50ms, content("")}}, usage(8), 50, 8},
      {"empty tokens before", {{6, 50ms, content("")}, {2, 50ms, word}}, usage(8), 50, 8},
      {"empty tokens between", {{1, 50ms, word}, {6, 50ms, content("")}, {1, 50ms, word}}, usage(8), 50, 8},
      {"keep-alives between", {{1, 50ms, word}, {4, 10ms, content("")}, {1, 10ms, word}}, usage(2), 50, 2},
      {"events of many tokens", {{3, 200ms, four}}, usage(12), 50, 12},
      {"many tokens in the first event",
       {{1, 1s, content(std::string(90, '7'))}, {10, 50ms, content("7")}},
       usage(100),
       50,
       100},
      {"many events at first", {{90, 0ms, word}, {10, 50ms, word}}, usage(100), 50, 100},
      {"characters of several tokens", {{5, 100ms, content("\xe4\xb8\x96")}}, usage(10), 50, 10},
      {"two choices", {{10, 50ms, word + content(" word", 1)}}, stop(1) + usage(20), 50, 20},
      {"a few events of two tokens, after a queue",
       {{1, 5s, word}, {18, 50ms, word}, {2, 100ms, content(" two words")}},
       usage(23),
       50,
       23},
      {"small clumps after a queue",
       {{1, 20s, word}, {4, 250ms, word + word + word + word + word}},
       usage(21),
       50,
       21},
      {"reasoning in events of many tokens",
       {{9, 200ms, chunk("reasoning", " four more such words")}, {1, 50ms, word}},
       usage(37, 36),
       50,
       37},
      {"reasoning that counts a token of the answer",
       {{95, 50ms, thought}, {5, 50ms, word}},
       usage(100, 96),
       50,
       100},
      {"no usage", {{5, 50ms, word}}, "", 50, 5},
      {"too low a usage", {{5, 50ms, word}}, usage(0), 50, 5},
      {"a usage for which there was no time", {{5, 50ms, word}}, usage(1'000'000), 50, 5},
  };
  const example& tried = examples[GENERATE_COPY(range(std::size_t{0}, examples.size()))];
  INFO(tried.name);
  const metrics::run_result result = one_answer().run(answer_of(tried.stretches, stop() + tried.ending));
  CHECK(result.errors.total() == 0);
  CHECK(shape(result.tpot) == figures{1, tried.tpot_ms, tried.tpot_ms, tried.tpot_ms});
  CHECK(result.output_tokens == tried.tokens);
  CHECK(result.streams_with_wrong_usage ==
        (std::string_view(tried.name).find("a usage") != std::string_view::npos));
}

TEST_CASE("what a proxy has held back and then lets go has no tpot") {
  const std::string word = content(" word");
  const auto stretches =
      GENERATE_COPY(std::vector<stretch>{{1, 2s, word}, {59, 0s, word}, {1, 20ms, word}, {39, 0s, word}},
                    std::vector<stretch>{{100, 30us, word}});
  const metrics::run_result result = one_answer().run(answer_of(stretches, stop() + usage(100)));
  CHECK(result.tpot.count() == 0);
  CHECK(result.output_tokens == 100);
}

TEST_CASE("an answer without a wait shows that the tokens of one with a wait are not hidden") {
  const bool is_first_prompt = GENERATE(false, true);
  one_answer test;
  test.plan.requests = 2;
  const metrics::run_result result = test.run([&](int number) {
    const duration wait = number == 0 && is_first_prompt ? 10ms : 5s;
    return answer_of({{1, wait, content("世界")}, {9, 100ms, content("世界")}}, stop() + usage(20));
  });
  CHECK(result.tpot.max() == (is_first_prompt ? 50'000 : 100'000));
  CHECK(result.streams_with_guessed_tpot == (is_first_prompt ? 0 : 2));
  CHECK(analysis::caveats_of(result).empty() == is_first_prompt);
}

TEST_CASE("an absurd usage is not believed of a single event either") {
  CHECK(one_answer().run(answer_of({{1, 5ms, content("Hi")}}, stop() + usage(1'000'000))).output_tokens == 1);
}

TEST_CASE("a gap is between two outputs of one choice, and each choice must finish") {
  const std::vector<stretch> both{{1, 10ms, content("a")},
                                  {1, 10ms, content("a", 7)},
                                  {1, 30ms, content("a")},
                                  {1, 20ms, content("a", 7)}};
  const metrics::run_result result = one_answer().run(answer_of(both, stop() + stop(7) + usage(4)));
  CHECK(shape(result.ttft) == figures{1, 10, 10, 10});
  CHECK(shape(result.itl) == figures{2, 40, 50, 90});
  CHECK(shape(result.tpot) == figures{1, 45, 45, 45});
  CHECK(one_answer().run(answer_of(both, stop())).errors.causes == test::causes{{"llm_unfinished", 1}});
}

TEST_CASE("an endless number of choices is an error") {
  std::string many;
  for (int index = 0; index <= 1024; ++index) many += content("a", index);
  CHECK(one_answer().run(answer_of({{1, 1ms, many}}, "")).errors.causes ==
        test::causes{{"llm_too_many_choices", 1}});
}

TEST_CASE("an error that is no proper event is an error all the same") {
  const std::string line =
      GENERATE("error: {\"message\":\"x\"}\n\ndata: [DONE]\n\n", "{\"error\":\"x\"}\n", "{\"error\":\"x\"}",
               "data: {\"error\":\"x\"}\n", "Internal Server Error\n", "event: error\n\n");
  const metrics::run_result result =
      one_answer().run(answer_of({{2, 5ms, content("a")}}, stop() + ": no error\n" + line));
  CHECK(result.errors.causes == test::causes{{"llm_error_event", 1}});
  CHECK(result.output_tokens == 0);
}

TEST_CASE("hidden tokens do not swell the estimate for a stream that is still open") {
  world test(reply_kind::model_events, false);
  test.plan.length = 425ms;
  const metrics::run_result result =
      test.run(answer_of({{5, 50ms, content(" word")}}, stop() + usage(505, 500)));
  CHECK(result.output_tokens == 505 + 3);
}

TEST_CASE("an open stream is in tpot only once it is sure to be slower than the others") {
  const duration stall = GENERATE(500ms, 5s);
  world test(reply_kind::model_events, false);
  test.plan.timeout = 60s;
  test.plan.length = 1s + stall + 35ms;
  const std::string word = content(" word");
  const metrics::run_result result = test.run([&](int number) {
    return answer_of({{1, 10ms, word}, {1, number == 0 ? 10ms : stall, word}, {98, 10ms, word}},
                     stop() + usage(100));
  });
  CHECK(result.tpot.min() == 10'000);
  CHECK(result.tpot.count() == (stall == 5s ? 2 : 1));
}

TEST_CASE("an answer that comes all at once has no tpot, and meets a limit on it only by its whole time") {
  const bool is_streamed = GENERATE(false, true);
  const bool is_met = GENERATE(false, true);
  one_answer test;
  test.plan.goodput.emplace().*GENERATE(&client::goodput_limits::tpot, &client::goodput_limits::itl) =
      is_met ? 100ms : 99ms;
  if (!is_streamed) test.content_type = "application/json";
  const metrics::run_result result = test.run(
      is_streamed ? answer_of({{1, 400ms, content(" word")}, {3, 100us, content(" word")}}, stop() + usage(4))
                  : answer_of({{1, 5ms, "\n"},
                               {1, 395ms, R"({"choices":[{"message":{"content":"four of these words"}}],)"}},
                              R"("usage":{"prompt_tokens":9,"completion_tokens":4}})"));
  CHECK(result.errors.total() + result.tpot.count() == 0);
  CHECK(shape(result.ttft) == figures{1, 400, 400, 400});
  CHECK(result.output_tokens == 4);
  CHECK(result.good_requests == (is_met && !is_streamed ? 1 : 0));
  CHECK_FALSE(passes(result, "tpot.p99<1m"));
  CHECK(analysis::caveats_of(result).at(0).starts_with("each answer came all at once"));
  // Nothing said how many were cached.
  CHECK(passes(result, "llm.input_tokens=9") == !is_streamed);
  CHECK_FALSE(passes(result, "llm.cached_tokens<1"));
}

TEST_CASE("lines of JSON are timed as events, and must end with one that is done") {
  const std::string line = "{\"response\":\" word\",\"done\":false}\n";
  const auto [ending, cause] =
      GENERATE(table<std::string, std::string>({{R"({"done":true,"eval_count":3})", ""},
                                                {"", "llm_unfinished"},
                                                {R"({"error":"x"})", "llm_error_event"}}));
  one_answer test;
  test.content_type = GENERATE("application/x-ndjson", "application/json; charset=utf-8");
  const metrics::run_result result = test.run(answer_of({{3, 20ms, line}}, ending));
  CHECK(shape(result.itl) == figures{2, 20, 20, 40});
  CHECK(result.errors.causes == (cause.empty() ? test::causes() : test::causes{{cause, 1}}));
  CHECK(result.tpot.max() == (cause.empty() ? 20'000 : 0));
}

TEST_CASE("JSON that is no model's answer is a wrong one") {
  const auto [body, cause] =
      GENERATE(table<std::string, std::string>({{R"({"state":"ok"})", "not_event_stream"},
                                                {"[1]", "not_event_stream"},
                                                {"", "not_event_stream"},
                                                {R"({"choices":[{"mess)", "not_event_stream"},
                                                {R"({"error":{"message":"x"}})", "llm_error_event"}}));
  one_answer test;
  test.content_type = "application/json";
  const metrics::run_result result = test.run(answer_of({}, body));
  CHECK(result.errors.causes == test::causes{{cause, 1}});
  CHECK(result.outcomes[metrics::outcome::wrong] == 1);
}

}  // namespace cowrk::simulated_streams_test::models
