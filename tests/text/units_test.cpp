#include "text/units.hpp"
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
  for (const char* bad : {"", "-1", "1.5", "1e3", "k", "1kk", "1,00", "0,500", "1000,000", ",000", "nan"})
    CHECK_REFUSED(parse_count(bad), "whole number");
  CHECK_REFUSED(parse_count("99999999999999999999"), "too large");
  CHECK(parse_count("12,345,678") == 12'345'678);
  CHECK(parse_duration("1h2m3.5s") == 3'723'500ms);
  for (const char* bad : {"1m30", "30s1m", "1m1m", "1 2s", "m30s"})
    CHECK_REFUSED(parse_duration(bad), "not a time");
  CHECK(parse_per_second("1,000/s") == 1000);
  CHECK(parse_per_second("30/min") == 0.5);
  CHECK(parse_per_second("5/100ms") == 50);
  for (const char* bad : {"1/", "1/2", "1/0s", "1/day"}) CHECK_REFUSED(parse_per_second(bad), "not a rate");
  CHECK_REFUSED(parse_duration("10x"), "500ms");
}

}  // namespace cowrk::units_test
