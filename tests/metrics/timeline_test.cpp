#include "metrics/run_result.hpp"
#include "support/catch.hpp"

namespace cowrk::timeline_test {

TEST_CASE("a long run's intervals stay bounded and lose nothing") {
  metrics::histogram one;
  one.record(5);
  metrics::timeline line(0.1);
  for (int i = 1; i <= 9000; ++i) line.add({i * 0.1, 0.1, 1, 0, 0, metrics::packed_histogram(one)});
  std::uint64_t samples = 0;
  for (const metrics::interval& span : line.intervals()) {
    samples += span.latency.unpack().count();
    REQUIRE(span.responses == 8);
  }
  CHECK(line.intervals().size() == 1125);
  CHECK(samples == 9000);
}

}  // namespace cowrk::timeline_test
