#include "analysis/shared_servers.hpp"

#include "support/catch.hpp"

namespace cowrk::shared_servers_test {

analysis::shared_load shared(metrics::cause_counts of_old, metrics::cause_counts of_new) {
  std::vector<metrics::run_result> runs(2);
  for (metrics::run_result& each : runs) each.requests.sent = 100;
  runs[0].sent_elsewhere = std::move(of_old);
  runs[1].sent_elsewhere = std::move(of_new);
  return analysis::shared_load_of(runs[0], runs[1], {"old:80", "new:80"});
}

TEST_CASE("a server that only one build's load goes to is a part of that build") {
  CHECK(shared({}, {}).share == 0);
  CHECK(shared({{"old:443", 90}}, {{"new:443", 90}}).share == 0);
}

TEST_CASE("up to half of the load may go to servers that both builds share") {
  const analysis::shared_load half = shared({{"a:80", 1}, {"b:80", 1}}, {{"a:80", 20}, {"b:80", 30}});
  CHECK(half.share == 0.5);
  CHECK(half.server == "b:80");
  CHECK_FALSE(half.finding().has_value());
  CHECK(shared({{"a:80", 51}}, {{"a:80", 1}}).finding().has_value());
}

TEST_CASE("one build's load may not go to the other build") {
  CHECK(shared({}, {{"old:80", 100}}).share == 1);
  CHECK(shared({{"new:80", 100}}, {}).share == 1);
}

TEST_CASE("the requests to other servers add up, for a bounded number of those") {
  metrics::run_result slice;
  for (int port = 1; port <= 2000; ++port) slice.count_elsewhere("a:" + std::to_string(port), 2);
  metrics::run_result total = slice;
  total.merge(slice);
  CHECK(total.sent_elsewhere.size() == 1000);
  CHECK(total.sent_elsewhere.at("a:1") == 4);
}

}  // namespace cowrk::shared_servers_test
