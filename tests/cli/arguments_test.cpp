#include <getopt.h>

#include <future>

#include "cli/load_flags.hpp"
#include "support/catch.hpp"

namespace cowrk::arguments_test {

using words = std::vector<std::string>;

cli::arguments parse(const words& line) { return {cli::load_command(), line}; }

TEST_CASE("flags are spelled as in wrk, and only wrk's may be abbreviated") {
  const cli::arguments given =
      parse({"-Lt2", "url", "--con", "5", "-H", "--", "--header=", "--sqpoll", "-", "--", "-c"});
  CHECK(given.text("latency") == "true");
  CHECK(given.text("threads") == "2");
  CHECK(given.text("connections") == "5");
  CHECK(given.all("header") == words{"--", ""});
  CHECK(given.text("sqpoll") == "true");
  CHECK(given.operands == words{"url", "-", "-c"});
  CHECK(parse({"-b", std::string("a\0b", 3)}).text("body").size() == 3);
  CHECK_REFUSED(parse({"--warm=1"}), "unknown flag '--warm'");
  CHECK_REFUSED(parse({"--t", "1"}), "unknown flag '--t'");
  CHECK_REFUSED(parse({"-Lx"}), "unknown flag '-x'");
  CHECK_REFUSED(parse({"--lat=1"}), "--latency takes no value");
  CHECK_REFUSED(parse({"-Lt"}), "-Lt needs a value");
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
TEST_CASE("parsing ignores POSIXLY_CORRECT, and leaves the host program's getopt usable") {
  setenv("POSIXLY_CORRECT", "1", 1);
  CHECK(parse({"url", "-t2"}).has("threads"));
  unsetenv("POSIXLY_CORRECT");

  words host{"host", "-a", "file", "-b"};
  std::array argv{host[0].data(), host[1].data(), host[2].data(), host[3].data()};
  optind = 0;
  CHECK(getopt(4, argv.data(), "ab") == 'a');
  CHECK_REFUSED(parse({"-L", "url", "--nothing"}), "unknown");
  CHECK((optind == 2 && opterr == 1));
  CHECK(getopt(4, argv.data(), "ab") == 'b');
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("threads can parse at once") {
  const auto parse_often = [](const std::string& count) {
    for (int i = 0; i < 50; ++i) {
      if (parse({"-LUB", "url", "-c", count}).text("connections") != count) return false;
    }
    return true;
  };
  std::future<bool> other = std::async(std::launch::async, parse_often, "1");
  CHECK(parse_often("2"));
  CHECK(other.get());
}

}  // namespace cowrk::arguments_test
