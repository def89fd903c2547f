#include "workloads/grpc/body_splicer.hpp"

#include "support/catch.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::body_splicer_test {

constexpr std::string_view source = R"(syntax = "proto3"; package t;
import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "old.proto";
import "google/protobuf/struct.proto";
message Renamed { string name = 1 [json_name = "oldName"]; string shown = 2 [json_name = "name"]; }
enum Colour { NONE = 0; RED = 1; BLUE = -2; }
message All {
  double f64 = 1; float f32 = 2; int64 i64 = 3; uint64 u64 = 4; int32 i32 = 5; fixed64 x64 = 6; fixed32 x32 = 7;
  bool yes = 8; string text = 9; bytes data = 10; uint32 u32 = 11; Colour colour = 12; sfixed32 sx32 = 13;
  sfixed64 sx64 = 14; sint32 s32 = 15; sint64 s64 = 16;
  All inner = 17; repeated All list = 18; repeated sint32 numbers = 19; repeated string words = 20;
  map<string, int32> counts = 21; map<int32, All> by_number = 22; optional int32 maybe = 23;
  oneof either { int32 left = 24; string right = 25; google.protobuf.NullValue nothing = 29; }
  Renamed renamed = 30;
  google.protobuf.Int64Value wrapped = 26; google.protobuf.Timestamp at = 27; Old old = 28; string long_name = 3000;
}
service S { rpc One(All) returns (All); rpc Many(stream All) returns (All); })";
constexpr std::string_view old_source = R"(syntax = "proto2"; package t;
message Old { required int32 id = 1; repeated int32 loose = 2; optional group Part = 3 { optional int32 size = 4; } })";

std::unique_ptr<wire::described_method> method_named(const std::string& name) {
  static const std::unique_ptr<wire::grpc_schema> schema = [] {
    std::unique_ptr<wire::grpc_schema> made = grpc::make_schema();
    made->add_source("all.proto", [](const std::string& file) -> std::optional<std::string> {
      if (file.starts_with("google/")) return std::nullopt;
      return std::string(file == "all.proto" ? source : old_source);
    });
    return made;
  }();
  return schema->find("t.S", name);
}

/// Renders the template with each value as {{v}}. Every body, and every error, must be the library's own.
/// Gives how many calls went to the library.
std::uint64_t parsed_calls(const std::string& json, const std::vector<std::string>& values,
                           const std::string& method_name = "One") {
  const std::unique_ptr<wire::described_method> method = method_named(method_name);
  std::string csv = "n,v\n";
  for (const std::string& value : values) {
    csv += "1,\"";
    for (const char letter : value) csv.append(letter == '"' ? 2 : 1, letter);
    csv += "\"\n";
  }
  const data_table data(csv, "values.csv", {"n", "v"});
  text_template body;
  body.append(json, text_context::json);
  std::vector<std::size_t> in_headers;
  body.bind(&data, in_headers);

  grpc::body_splicer splicer(*method, body);
  const auto outcome_of = [](const auto& encode) {
    try {
      return encode();
    } catch (const setup_error& problem) {
      return std::string("refused: ") + problem.what();
    }
  };
  for (std::size_t row = 0; row < values.size(); ++row) {
    random_source ours(row);
    random_source theirs(row);
    std::string text;
    body.render(text, {row + 1, row, &data, theirs});
    INFO(text);
    const std::string spliced = outcome_of([&] {
      std::string bytes;
      splicer.render(bytes, {row + 1, row, &data, ours});
      return bytes;
    });
    CHECK(spliced == outcome_of([&] { return grpc::encode_body(*method, text); }));
  }
  return splicer.parsed_calls();
}

TEST_CASE("a spliced call has the library's bytes, or its error, for any value in any field") {
  const std::vector<std::string> values{"1",
                                        "0",
                                        "-0",
                                        "-1",
                                        "127",
                                        "128",
                                        "16777217",
                                        "2147483647",
                                        "2147483648",
                                        "-2147483648",
                                        "-2147483649",
                                        "4294967295",
                                        "4294967296",
                                        "9007199254740993",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "-9223372036854775808",
                                        "18446744073709551615",
                                        "18446744073709551616",
                                        "007",
                                        "+1",
                                        "1.0",
                                        "0.0",
                                        "-0.0",
                                        "0.1",
                                        "-2.5",
                                        "1e3",
                                        "1e39",
                                        "340282356779733661637539395458142568448.0",
                                        "NaN",
                                        "true",
                                        "false",
                                        "null",
                                        "",
                                        " 1",
                                        "RED",
                                        "BLUE",
                                        "NONE",
                                        "-2",
                                        "red",
                                        "aGk=",
                                        "aGk",
                                        "a-_k",
                                        "Zoë",
                                        "😀",
                                        "say \"hi\"",
                                        "a\\b",
                                        "a\\ud800",
                                        "a\tb\nc",
                                        std::string(200, 'x'),
                                        std::string(20000, 'x')};
  for (const std::string field :
       {"f64",    "f32",  "i64",  "u64", "i32", "x64",   "x32",  "yes",   "text",    "data",     "u32",
        "colour", "sx32", "sx64", "s32", "s64", "maybe", "left", "right", "wrapped", "longName", "nothing"}) {
    for (const char* hole : {"{{v}}", "\"{{v}}\"", "\"1{{v}}\"", "{{n}}{{v}}"})
      parsed_calls(R"({"inner": {")" + field + "\": " + hole + R"(}, "u32": 7})", values);
  }
  for (const char* json :
       {R"({"numbers": [3, {{v}}]})", R"({"words": ["{{v}}", {{v}}]})", R"({"counts": {"a": {{v}}}})",
        R"({"old": {"id": {{v}}, "loose": [{{v}}]}})", R"({"list": [{{v}}]})", R"({"inner": {{v}}})"})
    parsed_calls(json, values);
}

TEST_CASE("only the first call of a template is parsed") {
  const std::vector<std::string> numbers{"5", "0", "-300", "70000"};
  for (
      const char* json :
      {R"({"text": "{{seq}}"})",
       R"({"s64": {{v}}, "long_name": "{{uuid}}-{{v}}", "f64": {{v}}.25, "f32": "{{v}}"})",
       R"({"list": [{"i32": 1}, {"inner": {"i32": {{v}}}, "yes": true}], "at": "2030-01-01T00:00:00Z"})",
       R"({"numbers": [1, {{v}}, -1], "words": ["", "{{v}}"], "maybe": {{v}}, "left": {{v}}, "wrapped": {{v}}})",
       R"({"counts": {"b": 1, "a": {{v}}}, "byNumber": {"7": {"u64": {{rand:0:9}}}}})",
       R"({"counts": {"a": {{v}}}, "u64": {{zipf:0:1000000:0.5}}})",
       R"({"old": {"part": {"size": 2}, "id": {{v}}, "loose": [{{v}}, 4]}})"}) {
    INFO(json);
    CHECK(parsed_calls(json, numbers) == 1);
  }
  CHECK(parsed_calls(R"({"colour": {{v}}})", {"RED", "NONE", "BLUE", "1", "null"}) == 1);
  CHECK(parsed_calls(R"({"yes": {{v}}})", {"false", "true", "null"}) == 1);
  CHECK(parsed_calls(R"({"data": "{{v}}"})", {"aGk=", "", "AAAA"}) == 1);
  CHECK(parsed_calls(R"({"text": "{{v}}"})", {"", "Zoë", "say \"hi\"\n", std::string(300, 'x')}) == 1);
  CHECK(parsed_calls(R"([{"i32": {{v}}}, {"i32": 2}] {"text": "{{v}}"})", numbers, "Many") == 1);
}

TEST_CASE("a call that cannot be spliced is parsed") {
  CHECK(parsed_calls(R"({"at": "2030-01-0{{v}}T00:00:00Z"})", {"1", "2", "3"}) == 3);
  CHECK(parsed_calls(R"({"counts": {"{{v}}": 1}})", {"1", "2", "3"}) == 3);
  CHECK(parsed_calls(R"({"old": {"id": 1, "part": {"size": {{v}}}}})", {"1", "2", "3"}) == 3);
  CHECK(parsed_calls(R"({"i32": {{raw:v}}})", {"1", "2, \"u32\": 3"}) == 2);
  CHECK(parsed_calls(R"({"renamed": {"name": "{{v}}"}})", {"", "a"}) == 2);
  CHECK(parsed_calls(R"({"words": [[], {{v}}, ["a", "b"]]})", {"a", "z"}) == 2);
  CHECK(parsed_calls(R"({"nothing": {{v}}})", {"NULL_VALUE", "0", "null"}) == 2);
  // The null hides that both members of the oneof are given.
  CHECK(parsed_calls(R"({"left": {{v}}, "right": "x"})", {"null", "1", "null"}) == 2);
  CHECK(parsed_calls(R"({"i32": {{v}}})", {"null", "1", "1.0", "2"}) == 3);
}

TEST_CASE("a field is described once, however often the message has it") {
  struct counting_method final : wire::grpc_method {
    std::string encode(std::string_view json) const override { return real->encode(json); }
    std::optional<std::string> decode(std::string_view message) const override {
      return real->decode(message);
    }
    std::optional<wire::grpc_field> request_field(std::string_view type,
                                                  std::string_view member) const override {
      ++descriptions;
      return real->request_field(type, member);
    }

    std::unique_ptr<wire::described_method> real = method_named("One");
    mutable int descriptions = 0;
  };
  const counting_method method;
  std::string json = R"({"list": [)";
  for (int i = 0; i < 100; ++i) json += R"({"colour": {{rand:1:1}}},)";
  json.back() = ']';
  text_template body;
  body.append(json + '}', text_context::json);
  grpc::body_splicer splicer(method, body);
  random_source random(1);
  std::string bytes;
  for (std::uint64_t call = 1; call <= 3; ++call) splicer.render(bytes, {call, 0, nullptr, random});
  CHECK(splicer.parsed_calls() == 1);
  CHECK(method.descriptions == 2);
}

}  // namespace cowrk::body_splicer_test
