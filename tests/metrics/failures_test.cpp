#include "metrics/failures.hpp"

#include "support/catch.hpp"

namespace cowrk::failures_test {

TEST_CASE("the first few distinct failures of a kind are kept") {
  std::vector<metrics::failure_sample> all;
  for (const char* body : {"id 7f3a: db down", "id 0c19: db down", "full", "busy", "a fourth"})
    all.push_back({.cause = "status_500", .at_s = static_cast<double>(all.size()), .body = body});
  std::vector<metrics::failure_sample> kept;
  metrics::merge_failures(kept, all);
  REQUIRE(kept.size() == 3);
  CHECK(kept[0].body + kept[1].body + kept[2].body == "id 7f3a: db downfullbusy");
}

TEST_CASE("a late kind of failure finds room among many early ones") {
  std::vector<metrics::failure_sample> kept;
  for (int step = 0; step < 60; ++step) {
    for (const char* body : {"a", "b", "c"})
      metrics::merge_failures(kept, {{.step = std::to_string(step), .body = body}});
  }
  metrics::merge_failures(kept, {{.step = "late", .at_s = 9}});
  CHECK(kept.size() == 100);
  CHECK(kept.back().step == "late");
}

}  // namespace cowrk::failures_test
