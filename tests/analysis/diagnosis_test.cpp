#include "analysis/diagnosis.hpp"
#include "support/catch.hpp"

namespace cowrk::diagnosis_test {

TEST_CASE("the three causes of falling behind are told apart") {
  metrics::run_result result;
  result.paced = true;
  result.duration_s = 10;
  result.due = 10000;
  result.requests.responses = 10000;
  result.uncorrected_latency.record(20'000, 2000);
  CHECK(analysis::find_bottleneck(result, 4) == analysis::bottleneck::none);
  result.requests.unsent = 8000;
  CHECK(analysis::find_bottleneck(result, 4) == analysis::bottleneck::connections);
  result.uncorrected_latency.record(100);
  CHECK(analysis::find_bottleneck(result, 4) == analysis::bottleneck::server);
  result.workers.push_back({.saturated = true});
  CHECK(analysis::find_bottleneck(result, 4) == analysis::bottleneck::generator);
}

}  // namespace cowrk::diagnosis_test
