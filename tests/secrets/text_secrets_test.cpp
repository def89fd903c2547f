#include "secrets/filter.hpp"

#include "support/catch.hpp"

namespace cowrk::text_secrets_test {

TEST_CASE("secrets are found in text of any form") {
  for (const std::string_view text : {R"({"access_token": "hunter2"})",
                                      R"({"a":{"Password":"x\"hunter2"}})",
                                      R"({"log":"{\"secret\":\"hunter2\"}"})",
                                      R"({"tokens":["x","hunter2"]})",
                                      R"({"api_key":"hunter2)",
                                      "user=a&password=hunter2&b=c",
                                      "/login?code=hunter2",
                                      "<token>hunter2</token>",
                                      R"(<input name="csrf_token" value="hunter2">)",
                                      "sent Bearer hunter2 to",
                                      "postgres://app:hunter2@db/main",
                                      "it was eyJhbGciOi.hunter2.x",
                                      "{&quot;token&quot;:&quot;hunter2&quot;}",
                                      "Authorization: Basic hunter2",
                                      "/a?password=x'hunter2",
                                      "password=a,b;hunter2",
                                      R"(<w:Password Type="x">hunter2</w:Password>)",
                                      "<password><![CDATA[a<hunter2]]></password>",
                                      "<password>\n  hunter2\n</password>",
                                      "{\"password\":\n  \"hunter2\"}",
                                      R"({"pw":"hunter2"})",
                                      "/?key[]=hunter2",
                                      "/?auth[id]=hunter2",
                                      "/?a=1&$key=hunter2",
                                      "user[password]=hunter2",
                                      "/auth/token/0=hunter2",
                                      R"({"token":{"a":"}","b":["hunter2"]}})",
                                      "form-data; name=\"password\"\r\n\r\nhunter2\r\n--"}) {
    const std::string masked = secrets::mask_text(text);
    CAPTURE(masked);
    CHECK(masked.find("hunter2") == std::string::npos);
    CHECK(secrets::mask_text(masked) == masked);
  }
}

TEST_CASE("what describes a failure stays") {
  for (const std::string_view text :
       {R"({"code":"DB_DOWN","key":"orders","user":7,"session":null})", "/items?page=2&q=a",
        R"({"max_tokens":100,"has_session":true})", "/users/a=b", R"(Bearer realm="api")",
        "<p>Bad gateway: http://app/x</p>", ":", "=", "://", "Bearer "})
    CHECK(secrets::mask_text(text) == text);
}

TEST_CASE("text that is full of near misses is searched in linear time") {
  // In quadratic time, each of these would take hours.
  for (const std::string_view piece :
       {"a=1;", "\"content\":", "\"tokens_details\":{", "<a b=c>", "form-data; name=x "}) {
    std::string text;
    while (text.size() < 400'000) text += piece;
    CHECK(secrets::mask_text(text).size() == text.size());
  }
}

TEST_CASE("a request's secrets are masked where the response repeats them") {
  metrics::failure_sample sample{
      .request =
          "POST /a?key=inquery HTTP/1.1\r\nHost: h\r\nAuthorization: Basic YW5uOmluYmFzaWM=\r\nX-Tenant: "
          "inheader1\r\n"
          "Cookie: a=incookie1; b=1\r\nX-Request-Id: 77\r\n\r\n{\"password\":\"inbody\",\"card\":\"4111\"}",
      .head = "HTTP/1.1 500 Oops\r\nSet-Cookie: s=innewcookie; Path=/\r\nX-Seen: inheader1\r\n\r\n",
      .body = "no such inquery, inbasic, incookie1, inbody or innewcookie"};
  secrets::learn_from(sample.request);
  sample.request.resize(sample.request.find("\r\n\r\n"));
  secrets::mask_failure(sample);
  CHECK(sample.request ==
        "POST /a?key=*** HTTP/1.1\r\nHost: h\r\nAuthorization: ***\r\nX-Tenant: ***\r\nCookie: ***\r\n"
        "X-Request-Id: 77\r\n");
  CHECK(sample.head == "HTTP/1.1 500 Oops\r\nSet-Cookie: ***\r\nX-Seen: ***\r\n");
  CHECK(sample.body == "no such ***, ***, ***, *** or ***");
}

}  // namespace cowrk::text_secrets_test
