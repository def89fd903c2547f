#include "analysis/abort_watch.hpp"

#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::abort_watch_test {

/// What one second adds.
struct second {
  std::uint64_t good = 0;
  std::uint64_t bad = 0;
  std::uint64_t timeouts = 0;
};

/// After how many seconds the run ends; zero if it does not. The last of `seconds` goes on for a minute.
std::size_t ends_after(std::string_view condition, const std::vector<second>& seconds) {
  analysis::abort_watch watch(analysis::parse_checks(condition), std::chrono::seconds(2));
  metrics::run_result so_far;
  for (std::size_t i = 0; i < seconds.size() + 60; ++i) {
    const second& now = seconds[std::min(i, seconds.size() - 1)];
    metrics::run_result update;
    update.duration_s = 1;
    test::add_arrivals(update, metrics::outcome::good, now.good, 200);
    test::add_arrivals(update, metrics::outcome::wrong, now.bad, 500);
    update.requests.sent += update.errors.timeout = now.timeouts;
    update.hanging = static_cast<std::int64_t>(now.timeouts);
    if (now.good > 0) update.latency.record(1000, now.good);
    so_far.append(update);
    if (watch.add(update, so_far)) return i + 1;
  }
  return 0;
}

std::vector<second> after_ten_good_minutes(const std::vector<second>& rest) {
  std::vector<second> all(600, {100});
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

TEST_CASE("a hopeless run ends within seconds, however well it began") {
  CHECK(ends_after("errors>20%", {{50, 50}}) == 2);
  CHECK(ends_after("5xx>20%", {{0, 1}}) == 5);
  CHECK(ends_after("errors>20%", after_ten_good_minutes({{0, 100}})) == 602);
  CHECK(ends_after("errors>250", {{0, 100}}) == 3);
  CHECK(ends_after("rps<50", after_ten_good_minutes({{10}})) == 603);
}

TEST_CASE("a server that freezes ends the run, although it causes few errors") {
  for (const char* condition : {"errors>20%", "success_rps<1", "2xx<10%"}) {
    CAPTURE(condition);
    CHECK(ends_after(condition, after_ten_good_minutes({{}, {0, 0, 10}, {}})) == 605);
  }
}

TEST_CASE("requests that hang are in the latency") {
  CHECK(ends_after("p99>1s", {{80, 0, 20}}) == 2);
  CHECK(ends_after("p99>3s", {{100}, {0, 0, 10}, {}}) == 6);
  CHECK(ends_after("p50>1s", {{80, 0, 20}}) == 0);
}

TEST_CASE("a bearable run goes on") {
  CHECK(ends_after("errors>20%", {{81, 19}}) == 0);
  CHECK(ends_after("errors>20%", after_ten_good_minutes({{10, 90}, {100}})) == 0);
  // One failure is most of a slow run's first second.
  CHECK(ends_after("errors>20%", {{0, 1}, {2}}) == 0);
  // Users who think send nothing.
  CHECK(ends_after("errors>20%", {{100}, {}}) == 0);
}

}  // namespace cowrk::abort_watch_test
