#include "analysis/shared_servers.hpp"

#include "support/catch.hpp"

namespace cowrk::shared_servers_test {

double shared(metrics::cause_counts of_new, metrics::cause_counts of_old) {
  std::vector<metrics::run_result> runs(2);
  runs[1].requests = {.sent = 300, .redirected = 200};
  runs[0].sent_elsewhere = std::move(of_old);
  runs[1].sent_elsewhere = std::move(of_new);
  return analysis::shared_share_of(runs[1], runs[0], "old:80");
}

bool is_refused(double share, std::string_view limit) {
  analysis::regression_limits limits;
  analysis::add_limits(limit, limits);
  return analysis::judge_shared_share(share, limits).has_value();
}

TEST_CASE("a server that only one build's load goes to is a part of that build") {
  CHECK(shared({}, {}) == 0);
  CHECK(shared({{"new:443", 90}}, {{"old:443", 90}}) == 0);
}

TEST_CASE("the shared load is a share of the arrivals, however often they were redirected") {
  CHECK(shared({{"a:80", 20}, {"b:80", 30}}, {{"a:80", 1}, {"b:80", 1}}) == 0.5);
  CHECK(shared({{"old:80", 100}}, {}) == 1);
}

TEST_CASE("a limit on the whole load needs half of it to go to the builds") {
  CHECK_FALSE(is_refused(0.5, "5%"));
  CHECK(is_refused(0.51, "5%"));
  CHECK(is_refused(0.51, "own.p50=5%,p99=5%"));
  CHECK_FALSE(is_refused(0.9, "own.p50=5%"));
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
