#include "client/source_ports.hpp"
#include "support/catch.hpp"

namespace cowrk::source_ports_test {

using namespace std::chrono_literals;

const time_point start{1h};

TEST_CASE("a source port that was given up is the last to be taken, and only after its rest") {
  client::source_ports ports({7, 8, 9}, {});
  ports.give_up(ports.take(start), start + 10s);
  for (const int expected : {8, 9, 8}) {
    const std::uint16_t port = ports.take(start + 1min);
    CHECK(port == expected);
    ports.give_back(port);
  }
  ports.give_up(ports.take(start), start + 11s);
  ports.give_up(ports.take(start), start + 12s);
  CHECK(ports.take(start + 9s) == 0);
  CHECK(ports.take(start + 10s) == 7);
  CHECK(ports.take(start + 10s) == 0);
  CHECK(ports.take(start + 1min) == 9);
}

TEST_CASE("a shard takes another's source ports only when it has none of its own") {
  client::source_ports ports({6, 7, 8, 9}, {2, 2});
  ports.give_up(ports.take(start), start + 10s);
  CHECK(ports.take(start) == 9);
  CHECK(ports.take(start) == 6);
  CHECK(ports.take(start + 10s) == 7);
}

}  // namespace cowrk::source_ports_test
