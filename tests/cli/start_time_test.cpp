#include "cli/start_time.hpp"
#include "support/catch.hpp"

namespace cowrk::start_time_test {

using namespace std::chrono_literals;

TEST_CASE("start times") {
  const cli::wall_time now(1'893'456'000s);  // 2030-01-01T00:00:00Z
  CHECK(cli::parse_start_time("1893456010.5", now) - now == 10500ms);
  CHECK(cli::parse_start_time("2030-01-01T00:01:00.25Z", now) - now == 60250ms);
  CHECK(cli::parse_start_time("2030-01-01T02:00:30+02:00", now) - now == 30s);
  CHECK_REFUSED(cli::parse_start_time("1893455000", now), "passed");
  CHECK_REFUSED(cli::parse_start_time("soon", now), "not a time");
}

}  // namespace cowrk::start_time_test
