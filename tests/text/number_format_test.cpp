#include "text/number_format.hpp"
#include "support/catch.hpp"

namespace cowrk::number_format_test {

TEST_CASE("figures are written as wrk writes them") {
  CHECK(format_microseconds(849) == "849.00us");
  CHECK(format_microseconds(850) == "0.85ms");
  CHECK(format_microseconds(999'000) == "999.00ms");
  CHECK(format_microseconds(60e6) == "1.00m");
  CHECK(format_binary(7.81 * 1024 * 1024) == "7.81M");
  CHECK(format_length(90) == "90s");
  CHECK(format_share(0.00001) == "0.001%");
}

}  // namespace cowrk::number_format_test
