#include "text/json_document.hpp"

#include "support/catch.hpp"

namespace cowrk::json_document_test {

std::string json_at(std::string_view body, std::string_view pointer) {
  detail::json_document document;
  document.parse(body);
  const auto value = document.find(pointer);
  return value ? document.text_of(*value) : "absent";
}

TEST_CASE("a fault anywhere in a JSON body leaves it without values") {
  for (const std::string_view fault :
       {"01", "1.", "tru", "nulll", "[1,]", "[1 2]", "[1}", "{\"k\"}", "{1:2}", "[\"k\":1]", R"("\x")",
        R"({"\ud800":1})", "\"\xff\"", "\"\n\"", "\"", "[", "", "1}{\"c\":1"}) {
    CAPTURE(fault);
    CHECK(json_at(R"({"a":1,"b":)" + std::string(fault) + "}", "/a") == "absent");
  }
  for (const std::string_view body : {"", " ", "1,2", "1,0][1", "[1", "1]", "{\"a\":"})
    CHECK(json_at(body, "") == "absent");
  CHECK(json_at(std::string(256, '[') + std::string(256, ']'), "") != "absent");
  CHECK(json_at(std::string(257, '[') + std::string(257, ']'), "") == "absent");
}

TEST_CASE("parsing only one value gives what parsing all of them does") {
  const std::string_view body =
      R"( {"a" : [ 1.50 , {"x\u0079":"\u00e9"}, [], null ], "b/~" : {"": {"c" : [true]}}, "z":""} )";
  for (const std::string_view pointer :
       {"", "/a", "/a/0", "/a/1/xy", "/a/2", "/a/2/0", "/a/3", "/a/4", "/a/01", "/a/-", "/a/0/x", "/b~1~0",
        "/b~1~0/", "/b~1~0//c/0", "/b~2", "/z", "/y"}) {
    CAPTURE(pointer);
    detail::json_document one;
    one.parse_at(body, pointer);
    CHECK((one.find("") ? one.text_of(0) : "absent") == json_at(body, pointer));
  }
  for (const std::string_view broken :
       {"", "1", R"({"a":1)", R"({"a":})", R"({"a":01})", R"({"a":1,"b":"})", R"({"a":[1})"}) {
    CAPTURE(broken);
    detail::json_document one;
    one.parse_at(broken, "/a");
    CHECK(!one.find(""));
  }
}

TEST_CASE("JSON text is compact, and a repeated key has its last value") {
  const std::string_view body = R"( {"a" : 1, "b/~" : [ 1.50 , "\u00e9\/" ], "\u0061" : {"": null}} )";
  CHECK(json_at(body, "") == "{\"a\":{\"\":null},\"b/~\":[1.50,\"\xc3\xa9/\"]}");
  CHECK(json_at(body, "/a/") == "null");
  CHECK(json_at(body, "/b~1~0/0") == "1.50");
  for (const std::string_view pointer :
       {"a", "/b~1~", "/b~1~0/00", "/b~1~0/-", "/b~1~0/2", "/b~1~0/", "/a//x"})
    CHECK(json_at(body, pointer) == "absent");
}

TEST_CASE("every item of nested JSON arrays is found") {
  std::string body;
  for (int row = 0; row < 70; ++row) {
    body += row == 0 ? "[[0" : ",[0";
    for (int i = 1; i <= row; ++i) body += ',' + std::to_string(i * row);
    body += ']';
  }
  detail::json_document document;
  document.parse(body + ']');
  for (int row = 0; row < 100; ++row) {
    for (int i = 0; i < 100; ++i) {
      const auto value = document.find('/' + std::to_string(row) + '/' + std::to_string(i));
      REQUIRE((value ? document.string_of(*value) : "") ==
              (row < 70 && i <= row ? std::to_string(i * row) : ""));
    }
  }
}

}  // namespace cowrk::json_document_test
