#include <cowrk/random.hpp>

#include "support/catch.hpp"
#include "support/framing.hpp"
#include "wire/request_text.hpp"

namespace cowrk::http_test {

using strings = std::vector<std::string>;
using test::all_at_once;

TEST_CASE("a stream of responses reads the same wherever it is split") {
  const std::vector<std::pair<std::string, std::string>> kinds{
      {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", "200 ok"},
      {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nno\r\n", "200 no"},
      {"HTTP/1.1 201 X\r\nTransfer-Encoding: chunked\r\n\r\n3;a=b\r\nabc\r\n1\r\nd\r\n0\r\nSum: 1\r\n\r\n",
       "201 abcd"},
      {"HTTP/1.1 202 X\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", "202 "},
      {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\nHTTP/1.1 204 None\r\n\r\n", "204 "},
      {"HTTP/1.1 304 Same\r\nContent-Length: 500\r\n\r\n", "304 "},
      {"HTTP/1.1 404\r\nContent-Length: 1\r\n\r\n?", "404 ?"},
      {"HTTP/2.0  202 OK\r\nConnection: keep-alive; timeout=5\r\nContent-Length: 1\r\n\r\n!", "202 !"},
      {"HTTP/1.1 203 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n"
       "2  \r\nab\r\n1;\r\nc\r\n1;a=b c\r\nd\r\n0 \r\n\r\n",
       "203 abcd"},
      {"HTTP/1.1 206 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;a=\"b\r\nx\r\n1;c=\"\r\n\"\r\n0;d=\"\r\n\r\n",
       "206 x\""},
      {"HTTP/1.1 500 Oops\nContent-Length: 4\n\n\r\n\r\n", "500 \r\n\r\n"},
      {"HTTP/1.0 200 OK\r\nA: b\r\n folded\r\nContent-Length: 5\r\n\r\nHTTP/", "200 HTTP/"}};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    random_source random(seed);
    std::string stream;
    strings expected;
    strings statuses;
    for (int i = 0; i < 12; ++i) {
      const auto& [bytes, reading] = kinds[random() % kinds.size()];
      stream += bytes;
      expected.push_back(reading);
      statuses.push_back(reading.substr(0, 3));
    }
    const auto piece_size = [&] { return 1 + random() % (1 + seed); };
    INFO("seed " << seed);
    REQUIRE(test::read_responses(stream, piece_size) == expected);
    REQUIRE(test::read_responses(stream, piece_size, false) == statuses);
  }
}

TEST_CASE("a sink is shown the trailers too, or only the head if it does not want the body") {
  struct transcript final : wire::response_sink {
    bool on_head(unsigned status, std::string_view /*head*/) override {
      return text += std::to_string(status), wants_body;
    }
    error on_data(std::string_view bytes) override { return text += bytes, error{}; }
    error on_trailer(std::string_view name, std::string_view value) override {
      return text.append(name).append(value), error{};
    }
    void on_end() override {}

    bool wants_body = false;
    std::string text;
  } sink;
  sink.wants_body = GENERATE(true, false);
  wire::response_reader reader;
  std::string_view input =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\nSum: 1\r\n\r\n";
  CHECK(reader.read(input, false, &sink) == wire::response_reader::progress::complete);
  CHECK(sink.text == (sink.wants_body ? "200abSum1" : "200"));
}

TEST_CASE("the same head has a body after a GET, and none after a HEAD") {
  wire::response_reader reader;
  std::string_view input =
      "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
  CHECK(reader.read(input, true, nullptr) == wire::response_reader::progress::complete);
  CHECK(reader.read(input, false, nullptr) == wire::response_reader::progress::complete);
  CHECK(input.empty());
}

TEST_CASE("a head that differs from the last in one place reads as if it had come first") {
  const std::string first =
      "HTTP/1.1 200 OK\r\nId: 12\r\nContent-Length: 2\r\nEmpty:\r\nFolded: a\r\n b: c\r\n"
      "Connection: keep-alive\r\nLast: z\r\n\r\nok";
  for (std::size_t at = 0; at < first.size(); ++at) {
    for (const std::string& change : strings{"", "1", " ", "\t", ":", "\r", "\n", "\r\n", "\r\n\r\n", "\x01",
                                             "\x7f", "\xff", "longer than it was", "\r\nContent-Length: 1"}) {
      const std::string second = std::string(first).replace(at, 1, change);
      const std::string both = first + second;
      INFO(second);
      for (const bool keep : {true, false}) {
        strings expected = test::read_responses(second, test::all_at_once, keep);
        expected.insert(expected.begin(), keep ? "200 ok" : "200");
        REQUIRE(test::read_responses(both, test::all_at_once, keep) == expected);
      }
    }
  }
}

TEST_CASE("broken and endless responses are refused") {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string endless(wire::max_head_size + 5000, 'a');
  const strings streams{"SSH-2.0",
                        "HTTP/1.1 2x0 OK\r\n\r\n",
                        "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n",
                        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
                        chunked + "zz\r\n",
                        chunked + "1\r\nabc\r\n0\r\n\r\n",
                        "HTTP/1.1 200 OK\r\nA: " + endless,
                        chunked + "1;" + endless,
                        chunked + "0\r\nA: " + endless};
  for (const std::string& stream : streams) {
    INFO(stream.substr(0, 80));
    CHECK(test::read_responses(stream, [] { return 4096; }) == strings{"malformed"});
  }
}

TEST_CASE("a stream of requests reads the same wherever it is split") {
  const std::string stream =
      "GET /a HTTP/1.1\r\nHost: x\r\n\r\nGET /a HTTP/1.1\r\nHost: x\r\n\r\nPOST /b "
      "HTTP/1.1\r\nContent-Length: 3\r\n\r\nGET"
      "PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\nHEAD /d HTTP/1.0\r\n\r\n";
  for (std::size_t size = 1; size <= stream.size(); ++size) {
    REQUIRE(test::read_requests(stream, [&] { return size; }) ==
            strings{"GET /a", "GET /a", "POST /b", "PUT /c", "HEAD /d"});
  }
}

TEST_CASE("bad requests get their status") {
  CHECK(test::read_requests("GET /a b HTTP/1.1\r\n\r\n", all_at_once) == strings{"400"});
  CHECK(test::read_requests("GET / HTTP/1.1\n\n", all_at_once) == strings{"400"});
  CHECK(test::read_requests("PUT / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", all_at_once) ==
        strings{"413"});
  CHECK(test::read_requests("GET / HTTP/1.1\r\nA: " + std::string(40000, 'a'), all_at_once) ==
        strings{"431"});
}

TEST_CASE("a script's request text is framed") {
  const auto request =
      wire::view_request("PUT /a HTTP/1.1\r\ntransfer-encoding: Chunked\r\n\r\n2\r\nab\r\n0\r\n\r\nGET /");
  REQUIRE(request);
  CHECK(wire::decode_chunks(request->body) == "ab");
  CHECK(request->body == "2\r\nab\r\n0\r\n\r\n");
  CHECK_FALSE(wire::view_request("GET / HTTP/1.1\r\n"));
  CHECK_FALSE(wire::view_request("hello\r\n\r\n"));
  CHECK_FALSE(wire::view_request("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab"));
}

}  // namespace cowrk::http_test
