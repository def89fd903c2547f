#include "wire/expectations.hpp"

#include "support/catch.hpp"

namespace cowrk::expectations_test {

bool has_header(std::string_view wanted, const std::string& fields) {
  wire::expectations expected;
  expected.add_header(wanted);
  return !expected.judge_head(200, "HTTP/1.1 200 OK\r\n" + fields + "\r\n\r\n").cause;
}

std::string_view json_verdict(std::string_view wanted, std::string_view body) {
  wire::expectations expected;
  expected.add_json(wanted);
  return expected.judge_body({}, body).cause.cause();
}

TEST_CASE("listed statuses take the place of the usual ones") {
  wire::expectations expected;
  CHECK((expected.accepts(304) && !expected.accepts(302) && !expected.accepts(400) && !expected.any()));
  wire::expectations of_a_script;
  of_a_script.accept_redirects();
  CHECK((of_a_script.accepts(302) && !of_a_script.accepts(400) && !of_a_script.any()));
  expected.add_statuses("200, 4XX");
  expected.add_statuses("503");
  for (unsigned status = 100; status < 1000; ++status)
    REQUIRE(expected.accepts(status) == (status == 200 || status / 100 == 4 || status == 503));
  for (const char* list : {"", "20", "2000", "200,", "x00", "0xx", "2x0", "-20"})
    CHECK_REFUSED(expected.add_statuses(list), "is not a status");
}

TEST_CASE("a header matches by its value, or by an item of it") {
  CHECK(has_header("content-type: application/json", "Content-Type:application/json; charset=utf-8"));
  CHECK(has_header("Vary: Origin", "Vary: Cookie\r\nvary: Accept, Origin"));
  CHECK(has_header("ETag", "etag:"));
  CHECK_FALSE(has_header("X-Count: 1", "X-Count: 10"));
  CHECK_FALSE(has_header("Cache: HIT", "X-Cache: HIT\r\nCache-Status: HIT"));
  CHECK_FALSE(has_header("ETag:", "Age: 1"));
}

TEST_CASE("a text is found however the body is split") {
  wire::expectations expected;
  expected.add_text("aab");
  expected.add_text("the end");
  for (const std::string_view body : {"aaab and the end", "the endaab", "aa b the end", "aab the en"}) {
    for (std::size_t size = 1; size <= body.size(); ++size) {
      wire::expectations::search state;
      expected.start(state);
      for (std::size_t at = 0; at < body.size(); at += size) expected.feed(state, body.substr(at, size));
      const bool is_right =
          body.find("aab") != std::string_view::npos && body.find("the end") != std::string_view::npos;
      REQUIRE(!expected.judge_body(state, {}).cause == is_right);
    }
  }
}

TEST_CASE("JSON values") {
  const std::string_view body =
      R"({"state":"ok","n":1.50,"id":9007199254740993,"none":null,"empty":"","list":[1, 2],"q":"a=\u00e9"})";
  for (const char* right : {"/state=ok", R"(/state="ok")", "/n=1.5", "/id=9007199254740993", "/none=null",
                            "/none", "/empty=", "/list=[1, 2]", "/list/1=2", "/q=a=\xc3\xa9"}) {
    CAPTURE(right);
    CHECK(json_verdict(right, body).empty());
  }
  for (const char* wrong : {"/state=o", "/state=OK", "/n=1", R"(/n="1.50")", "/id=9007199254740992",
                            "/none=", "/gone", "/gone=null", "/list=[1]"}) {
    CAPTURE(wrong);
    CHECK(json_verdict(wrong, body) == "wrong_json");
  }
  CHECK(json_verdict("/state=ok", R"({"state":"ok","cut":)") == "not_json");
  CHECK(json_verdict("/state=ok", "") == "not_json");
  CHECK_REFUSED(json_verdict("state=ok", body), "/state=ok");
}

}  // namespace cowrk::expectations_test
