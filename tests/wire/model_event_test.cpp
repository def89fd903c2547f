#include "wire/model/model_event.hpp"
#include "support/catch.hpp"
#include "support/streams.hpp"
#include "text/strings.hpp"

namespace cowrk::model_event_test {

/// What the event says, in a few words.
std::string said(std::string_view data, std::string_view type = "message") {
  const result<wire::model_event> seen = wire::read_model_event({data, type});
  if (!seen) return std::string(seen.error().cause());
  std::vector<std::string> words;
  for (const wire::choice_step& step : seen->choices) {
    if (step.index > 0) words.push_back(fmt::format("#{}", step.index));
    if (step.reasoning.room > 0) words.emplace_back("reasoning");
    if (step.answer.room > 0) words.push_back(step.text.empty() ? "output" : "'" + step.text + "'");
    if (step.is_empty_token) words.emplace_back("empty");
    if (step.finishes) words.emplace_back("finish");
  }
  const wire::model_usage& usage = seen->usage;
  for (const auto& [name, count] : {std::pair{"in", usage.input},
                                    {"cached", usage.cached},
                                    {"out", usage.output},
                                    {"thought", usage.reasoning}}) {
    if (count) words.push_back(fmt::format("{}={}", name, *count));
  }
  if (seen->is_done) words.emplace_back("done");
  return join(words, " ");
}

std::string delta(std::string_view members) {
  return said(fmt::format(R"({{"choices":[{{"delta":{{{}}}}}]}})", members));
}

TEST_CASE("every form of a completion's output is output") {
  CHECK(delta(R"("content":"a\n")") == "'a\n'");
  CHECK(delta(R"("content":[{"type":"text","text":"a"},{"type":"text","text":"b"}])") == "'ab'");
  CHECK(delta(R"("content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}])") == "reasoning");
  CHECK(delta(R"("content":[{"type":"image_url","image_url":{"url":"data:x"}}])") == "output");
  CHECK(delta(R"("content":null,"reasoning_content":"hm")") == "reasoning");
  CHECK(delta(R"("reasoning":"hm")") == "reasoning");
  CHECK(delta(R"("reasoning_details":[{"type":"reasoning.summary","summary":"hm"}])") == "reasoning");
  CHECK(delta(R"("refusal":"no")") == "output");
  CHECK(delta(R"("tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":""}}])") == "output");
  CHECK(delta(R"("tool_calls":[{"index":0,"function":{"arguments":"{"}}])") == "output");
  CHECK(delta(R"("function_call":{"arguments":"{"})") == "output");
  CHECK(delta(R"("audio":{"data":"AAAA"})") == "output");
  CHECK(said(R"({"choices":[{"text":"a"},{"index":1,"text":"b"}]})") == "'a' #1 'b'");
  CHECK(said(R"({"choices":[{"text":"a","delta":{"content":"a"},"message":{"content":"so far a"}}]})") ==
        "'a'");
}

TEST_CASE("a role, an id or an empty list is no output") {
  CHECK(delta(R"("role":"assistant","content":"")").empty());
  CHECK(delta(R"("role":"assistant","name":"bot","tool_calls":[],"audio":{"id":"a"})").empty());
  CHECK(delta(R"("content":"")") == "empty");
  CHECK(said(R"({"choices":[],"error":null,"prompt_filter_results":[{"index":0}]})").empty());
  CHECK(said("alive", "ping").empty());
  CHECK(said(R"({"type":"ping"})", "ping").empty());
  CHECK(said("alive") == "llm_not_json");
}

TEST_CASE("every form of error is one") {
  const auto [data, type] = GENERATE(table<std::string_view, std::string_view>({
      {"x", "error"},
      {"{}", "throttlingException"},
      {R"({"error":"x"})", "message"},
      {R"({"object":"error"})", "message"},
      {R"({"type":"overloaded_error"})", "message"},
      {R"({"detail":"x"})", "message"},
      {R"({"message":"x","status":500})", "message"},
      {R"({"object":"error","choices":[{"delta":{}}]})", "message"},
      {R"({"code":500,"message":"x","choices":[]})", "message"},
      {R"({"choices":[{"error":{"code":502}}]})", "message"},
      {R"({"choices":[{"finish_reason":"abort"}]})", "message"},
      {R"({"choices":[{"finish_reason":"never_heard_of"},{"index":1,"finish_reason":"stop"}]})", "message"},
      {R"({"type":"response.failed","response":{}})", "message"},
      {R"({"type":"response.completed","response":{"status":"failed"}})", "message"},
      {R"({"type":"response.incomplete","response":{"incomplete_details":{"reason":"timeout"}}})", "message"},
      {R"({"object":"response","status":"cancelled"})", "message"},
      {R"({"type":"message_delta","delta":{"stop_reason":"error"}})", "message_delta"},
      {R"({"done":true,"done_reason":"unload"})", "message"},
  }));
  CHECK(said(data, type) == "llm_error_event");
}

TEST_CASE("a completion's usage and its whole answer are read") {
  CHECK(said(R"({"choices":[{"message":{"role":"assistant","content":"hi"},"finish_reason":"STOP"}],"usage":
    {"prompt_tokens":9,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":4},
     "completion_tokens_details":{"reasoning_tokens":5}}})") == "'hi' finish in=9 cached=4 out=7 thought=5");
  CHECK(said(R"({"usage":{"completion_tokens":-1,"prompt_tokens":1e30,"prompt_tokens_details":null}})")
            .empty());
  CHECK(said(" [DONE]") == "done");
}

TEST_CASE("the Responses API is read") {
  CHECK(said(R"({"type":"response.created","response":{"error":null}})").empty());
  CHECK(said(R"({"type":"response.output_item.added","item":{"type":"message"}})").empty());
  CHECK(said(R"({"type":"response.output_item.added","item":{"type":"function_call","name":"f"}})") ==
        "output");
  CHECK(said(R"({"delta":"a"})", "response.output_text.delta") == "'a'");
  CHECK(said(R"({"type":"response.output_text.done","text":"a"})").empty());
  CHECK(said(R"({"type":"response.reasoning_summary_text.delta","delta":"a"})") == "reasoning");
  CHECK(said(R"({"type":"response.function_call_arguments.delta","delta":"{"})") == "output");
  CHECK(said(R"({"type":"response.mcp_call.failed"})").empty());
  CHECK(
      said(
          R"({"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}})") ==
      "finish");
  CHECK(
      said(
          R"({"object":"response","status":"completed","output":[{"type":"reasoning","summary":[{"text":"hm"}]},
    {"type":"message","content":[{"type":"output_text","text":"hi"}]}],"usage":{"input_tokens":9,"output_tokens":7,
    "input_tokens_details":{"cached_tokens":4},"output_tokens_details":{"reasoning_tokens":5}}})") ==
      "reasoning 'hi' finish in=9 cached=4 out=7 thought=5");
}

TEST_CASE("the Messages API is read, and its cached tokens are part of the input") {
  CHECK(said(R"({"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":4,
    "cache_creation_input_tokens":3,"output_tokens":1}}})") == "in=9 cached=4");
  CHECK(
      said(R"({"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}})").empty());
  CHECK(said(R"({"type":"content_block_start","content_block":{"type":"tool_use","name":"f","input":{}}})") ==
        "output");
  CHECK(said(R"({"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"a"}})") ==
        "'a'");
  CHECK(said(R"({"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"a"}})") ==
        "reasoning");
  CHECK(said(R"({"type":"content_block_delta","delta":{"type":"input_json_delta","partial_json":"{"}})") ==
        "output");
  CHECK(said(R"({"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}})") ==
        "finish out=7");
  CHECK(said(R"({"type":"message_stop"})") == "done");
  CHECK(said(R"({"type":"message","content":[{"type":"text","text":"hi"}],"stop_reason":"max_tokens"})") ==
        "'hi' finish");
}

TEST_CASE("Ollama's lines are read") {
  CHECK(said(R"({"message":{"role":"assistant","content":"a"},"done":false})") == "'a'");
  CHECK(said(R"({"message":{"content":"","thinking":"a"},"done":false})") == "reasoning");
  CHECK(said(R"({"message":{"tool_calls":[{"function":{"arguments":{"a":1}}}]},"done":false})") == "output");
  CHECK(said(R"({"response":"a","done":false})") == "'a'");
  CHECK(said(R"({"response":"","done":true,"done_reason":"length","prompt_eval_count":9,"eval_count":7})") ==
        "finish in=9 out=7");
}

TEST_CASE("JSON objects are found wherever they are split") {
  const std::string first = R"({"a":"}\"\\","b":{"c":[]}})";
  const std::string second = "{\n \"d\": \"{\"\n}";
  const std::string body = " \n" + first + "\r\n" + second + "oops {\n{\"cut";
  for (std::size_t size = 1; size <= body.size(); ++size)
    CHECK(test::read_json_objects(test::cut_every(body, size)) == test::readings{first, second, "oops {\n"});
}

}  // namespace cowrk::model_event_test
