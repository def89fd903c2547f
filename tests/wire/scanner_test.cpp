#include <cowrk/random.hpp>

#include "support/catch.hpp"
#include "support/framing.hpp"
#include "support/scanning.hpp"

namespace cowrk::scanner_test {

using strings = std::vector<std::string>;

const strings& changes() {
  static const strings all{"",
                           "1",
                           " ",
                           "\t",
                           ":",
                           "\r",
                           "\n",
                           "\r\n",
                           "\r\n\r\n",
                           "\x01",
                           "\x1a",
                           "\x7f",
                           "\xff",
                           "C",
                           std::string(1, '\0'),
                           "\r\nContent-Length: 1",
                           "\r\nConnection: close",
                           "\r\nProxy-Connection: close",
                           "\r\nTransfer-Encoding: chunked"};
  return all;
}

/// A whole response of an ordinary kind, with its fields in any order and of any length.
std::string ordinary_response(random_source& random) {
  const std::string body(random() % 40, 'x');
  const bool chunked = random() % 3 == 0;
  strings fields{"Date: Tue, 01 Jan 2030 00:00:00 GMT", "Content-Type: text/plain", "Pragma:", "TE: x",
                 "ETag: \"" + std::string(random() % 140, 'e') + '"'};
  fields.resize(random() % 6);
  fields.emplace_back(chunked
                          ? "transfer-encoding: Chunked"
                          : fmt::format("CONTENT-length:{}{}", random() % 2 == 0 ? " " : "", body.size()));
  if (random() % 3 == 0) fields.emplace_back("Connection: Keep-Alive");
  fields.push_back(std::string(1 + random() % 90, 'N') + ": v");
  std::shuffle(fields.begin(), fields.end(), random);
  std::string text =
      fmt::format("HTTP/1.1 {} Reason: any\r\n", std::array{200, 201, 404, 503}.at(random() % 4));
  for (const std::string& field : fields) text += field + "\r\n";
  if (!chunked) return text + "\r\n" + body;
  return text + "\r\n" + (body.empty() ? "" : fmt::format("{:X}\r\n{}\r\n", body.size(), body)) + "0\r\n\r\n";
}

TEST_CASE("the scanner takes every ordinary head, and no part of one") {
  random_source random(1);
  for (int i = 0; i < 300; ++i) {
    const std::string response = ordinary_response(random);
    const std::size_t head_size = response.find("\r\n\r\n") + 4;
    INFO(response);
    std::size_t taken = 0;
    bool agreed = true;
    // A copy of its own lets ASan see a read past the end.
    for (std::size_t size = 0; size <= response.size(); ++size) {
      const std::vector<char> part(response.data(), response.data() + size);
      agreed = agreed && test::scanners_agree({part.data(), size}, i % 5 == 0, taken);
    }
    REQUIRE(agreed);
    REQUIRE(taken == response.size() - head_size + 1);
  }
}

TEST_CASE("the scanner agrees with the reference parsers on a response that is changed in any one place") {
  random_source random(2);
  std::size_t taken = 0;
  for (int i = 0; i < 12; ++i) {
    const std::string response = ordinary_response(random);
    for (std::size_t at = 0; at < response.size(); ++at) {
      for (const std::string& change : changes()) {
        const std::string changed = std::string(response).replace(at, i % 2, change);
        if (!test::scanners_agree(changed, i % 3 == 0, taken) ||
            !test::chunk_readers_agree(changed.substr(response.find("\r\n\r\n") + 4)))
          FAIL(changed);
      }
    }
  }
  CHECK(taken > 10'000);
}

TEST_CASE("responses without a body, and those that close, are scanned as they are parsed") {
  std::size_t taken = 0;
  for (const char* status : {"100", "101", "200", "204", "304", "999"}) {
    for (const char* framing :
         {"", "Content-Length: 0\r\n", "Content-Length: 7\r\n", "Content-Length: 99999999999999999999\r\n",
          "Transfer-Encoding: chunked\r\n"}) {
      for (const char* connection :
           {"", "Connection: close\r\n", "Connection: close\r\nConnection: keep-alive\r\n"}) {
        const std::string head = fmt::format("HTTP/1.1 {} \r\n{}{}\r\n", status, framing, connection);
        INFO(head);
        CHECK((test::scanners_agree(head, false, taken) && test::scanners_agree(head, true, taken)));
      }
    }
  }
  CHECK(taken > 50);
}

TEST_CASE("a stream reads the same with the scanner and without it, wherever it is split") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    random_source random(seed);
    std::string stream;
    for (int i = 0; i < 8; ++i) stream += ordinary_response(random);
    if (seed % 2 == 0) stream.replace(random() % stream.size(), 1, changes().at(random() % changes().size()));
    INFO(stream);
    for (const bool keep : {true, false}) {
      // How soon a broken response is noticed may depend on the split, so both readers get the same one.
      const auto read_with = [&](wire::head_scanner scanner) {
        return test::read_responses(
            stream, [&, cuts = random_source(seed)]() mutable { return 1 + cuts() % (1 + 3 * seed); }, keep,
            false, scanner);
      };
      REQUIRE(read_with(wire::head_scanners().front()) == read_with(nullptr));
      if (seed % 2 == 1) REQUIRE(read_with(wire::head_scanners().front()).size() == 8);
    }
  }
}

}  // namespace cowrk::scanner_test
