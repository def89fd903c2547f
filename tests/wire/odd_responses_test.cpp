#include "support/catch.hpp"
#include "support/framing.hpp"
#include "text/strings.hpp"

namespace cowrk::odd_responses_test {

using strings = std::vector<std::string>;

const std::string status_line = "HTTP/1.1 200 OK\r\n";
const std::string sized_body = "Content-Length: 2\r\n\r\nok";
const std::string chunked_head = status_line + "Transfer-Encoding: chunked\r\n\r\n";
const std::string chunked_body = "\r\n2\r\nok\r\n0\r\n\r\n";

/// Twice in a row, so that it must end at the right byte, and in pieces of each size.
void require_reading(const std::string& response, const strings& expected) {
  INFO(printable(response));
  for (std::size_t size = 1; size <= 2 * response.size(); ++size)
    REQUIRE(test::read_responses(response + response, [&] { return size; }) == expected);
}

void require_accepted(const std::string& response) { require_reading(response, {"200 ok", "200 ok"}); }
void require_refused(const std::string& response) { require_reading(response, {"malformed"}); }

TEST_CASE("odd responses: heads that curl takes") {
  for (const char* field : {"\"A: b\"", "A b: c", "A : b", ": b", "A: \x01\x7f", "A: b\rc", "\xc3\xa9\x01: b",
                            "Content-Length: 2", "Content-Length: +2, 02", "Content-Length : 2",
                            "Transfer-Encoding: identity", "Transfer-Encoding:", "Connection: a b"}) {
    require_accepted(fmt::format("{}{}\r\n{}", status_line, field, sized_body));
  }
  for (const char* line : {"http/1.1 200 OK", "HTTP/1.1 200OK", "HTTP/1.1 200\tOK", "HTTP/1.1 200 \x01"})
    require_accepted(fmt::format("{}\r\n{}", line, sized_body));
  for (const char* codings : {"chunked,", "chunked, identity", "Chunked, chunked"})
    require_accepted(fmt::format("{}Transfer-Encoding: {}\r\n{}", status_line, codings, chunked_body));
  require_reading("HTTP/1.1 304 Same\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n",
                  {"304 ", "304 "});
}

TEST_CASE("odd responses: chunks that curl takes") {
  for (const char* body : {"2\nok\n0\n\n", "2\r\nok\r\n0\r\n\n", "2\r\r\nok\r\r\n0\n\r\n",
                           "2\r\nok\r\n0\r\n\"a b\": \x01\nContent-Length: x\r\n folded\r\n\r\n"}) {
    require_accepted(chunked_head + body);
  }
}

TEST_CASE("odd responses: framing that is in doubt") {
  for (const char* field :
       {"Content-Length: 3", "Content-Length : 3", "Content-Length: 2x", "Content-Length: 2,3",
        "Transfer-Encoding: chunked", "Transfer-Encoding : chunked", "no colon"}) {
    require_refused(fmt::format("{}{}\r\n{}", status_line, field, sized_body));
  }
  require_refused(status_line + "Content-Length : 2\r\n\r\nok");
  require_refused("HTTP/1.1 2000 OK\r\n" + sized_body);
  for (const char* body : {"0x2\r\nok\r\n0\r\n\r\n", "2\r\nok\r\n\r\n0\r\n\r\n", "2\r\nok\r\n0\r\n",
                           "10000000000000002\r\nok\r\n0\r\n\r\n"}) {
    require_refused(chunked_head + body);
  }
}

TEST_CASE("odd responses: after some, the connection is not used again") {
  for (std::string_view input :
       {"HTTP/1.1 101 Go\r\nUpgrade: chat\r\n\r\n", "HTTP/1.1 204 No\r\nContent-Length: 2\r\n\r\n",
        "HTTP/1.1 204 No\r\nContent-Length: x\r\n\r\n"}) {
    wire::response_reader reader;
    CHECK(reader.read(input, false, nullptr) == wire::response_reader::progress::complete);
    CHECK_FALSE(reader.head().keep_alive);
  }
}

}  // namespace cowrk::odd_responses_test
