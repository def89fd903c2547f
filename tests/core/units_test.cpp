#include "core/units.hpp"
#include "support/catch.hpp"

namespace cowrk::units_test {

using namespace std::chrono_literals;

TEST_CASE("units") {
  CHECK(parse_count("1.1k") == 1100);
  CHECK(parse_count("2m") == 2'000'000);
  CHECK(parse_size("16KiB") == 16384);
  CHECK(parse_duration("1.5") == 1500ms);
  CHECK(parse_duration("250us") == 250us);
  CHECK(parse_duration("0.5m") == 30s);
  CHECK(parse_cpu_list("0,2-4") == std::vector{0, 2, 3, 4});
  for (const char* bad : {"", "-1", "1.5", "1e3", "k", "1kk", "1,000", "nan"})
    CHECK_REFUSED(parse_count(bad), "whole number");
  CHECK_REFUSED(parse_count("99999999999999999999"), "too large");
  CHECK_REFUSED(parse_duration("10x"), "500ms");
}

}  // namespace cowrk::units_test
