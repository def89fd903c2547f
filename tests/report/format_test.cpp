#include "report/format.hpp"
#include "support/catch.hpp"

namespace cowrk::format_test {

TEST_CASE("a CSV cell is not taken for a formula") {
  CHECK(report::csv_text("=1+\"1\"") == "\"'=1+\"\"1\"\"\"");
}

}  // namespace cowrk::format_test
