#include <cowrk/random.hpp>

#include <cmath>

#include "analysis/comparison.hpp"
#include "support/catch.hpp"

namespace cowrk::comparison_test {

/// Five runs of a server whose speed wanders by a few percent.
std::vector<metrics::run_result> repeats(random_source& random, double slowness) {
  std::vector<metrics::run_result> runs(5);
  for (metrics::run_result& run : runs) {
    const double pace = slowness * (1 + 0.03 * (random.fraction() + random.fraction() - 1));
    run.duration_s = 1;
    run.requests.sent = run.requests.responses = static_cast<std::uint64_t>(10000 / pace);
    for (int i = 0; i < 300; ++i)
      run.latency.record(static_cast<std::uint64_t>(pace * (700 - 100 * std::log1p(-random.fraction()))));
  }
  return runs;
}

TEST_CASE("compare stays quiet on one distribution, and flags a slowdown of 20%") {
  int false_alarms = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    random_source random(seed);
    const auto before = repeats(random, 1);
    const metrics::comparison same = analysis::compare(before, repeats(random, 1), 0.05);
    if (same.parts.at(0).conclusion.find("No difference") == std::string::npos) ++false_alarms;
    const metrics::comparison slower = analysis::compare(before, repeats(random, 1.2), 0.05);
    CHECK(slower.parts.at(0).rows.at(1).back() == "worse");
    CHECK(slower.regressions.size() >= 2);
  }
  CHECK(false_alarms <= 3);
}

}  // namespace cowrk::comparison_test
