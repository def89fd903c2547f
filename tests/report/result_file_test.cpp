#include "report/result_file.hpp"
#include "core/files.hpp"
#include "support/catch.hpp"

namespace cowrk::result_file_test {

TEST_CASE("stored files of format 1 are read whole") {
  for (const char* name : {"/format-1-run.json", "/format-1-search.json"}) {
    const std::string stored = read_file(std::string(COWRK_FIXTURES) + name);
    CHECK(report::format_result(report::parse_results(stored).front()) == stored);
  }
  const std::string sweep = read_file(COWRK_FIXTURES "/format-1-sweep.json");
  CHECK(report::format_runs(report::parse_results(sweep)) == sweep);
}

}  // namespace cowrk::result_file_test
