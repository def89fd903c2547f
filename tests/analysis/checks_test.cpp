#include "analysis/checks.hpp"
#include "support/catch.hpp"

namespace cowrk::checks_test {

TEST_CASE("checks") {
  metrics::run_result result;
  result.duration_s = 2;
  result.requests = {.sent = 1000, .responses = 1000};
  result.errors.status = 1;
  for (std::uint64_t us = 1; us <= 1000; ++us) result.latency.record(us);
  result.steps.emplace_back().name = "v1.0";
  result.steps.back().tally::merge(result);
  result.scenario_checks = {{"a", 99, 1}, {"b", 100, 0}};
  const auto passes = [&](std::string_view text) {
    return analysis::apply_checks(analysis::parse_checks(text), result).at(0).passed;
  };

  for (const char* text : {"p99<=990us", "p99.9<1ms", " MAX <= 1ms", "mean>0.5ms", "rps>=500", "errors<2",
                           "errors<=0.1%", "errors=1", "v1.0.p99.9<1ms", "checks>99%", "b.checks>=100%"}) {
    INFO(text);
    CHECK(passes(text));
  }
  for (const char* text :
       {"p99<990us", "rps>0.5k", "errors<1", "errors<0.1%", "other.p50<1s", "a.checks>99%"}) {
    INFO(text);
    CHECK_FALSE(passes(text));
  }
  for (const char* text :
       {"", "p99", "p101<1s", "p99<fast", "speed>5", "checks>99", "errors<101%", "p99<1s,"}) {
    CHECK_REFUSED(analysis::parse_checks(text), "in '");
  }
  result = {};
  for (const char* text : {"p99<1s", "errors<1", "errors<1%", "rps<5", "checks>=0%"})
    CHECK_FALSE(passes(text));
}

metrics::run_result mixed_result() {
  metrics::run_result result;
  result.duration_s = 10;
  result.requests = {.sent = 1110, .responses = 1000, .failed = 100, .unfinished = 10, .unsent = 890};
  result.errors = {.read = 100, .status = 30, .expectation = 70};
  result.status = {{200, 970}, {429, 10}, {500, 15}, {503, 5}};
  result.latency.record(5000);
  result.connect_time.record(300);
  result.first_byte.record(4000);
  return result;
}

std::string observed(std::string_view text, const metrics::run_result& result) {
  const metrics::check_verdict verdict = analysis::apply_checks(analysis::parse_checks(text), result).at(0);
  return (verdict.passed ? "pass " : "fail ") + verdict.observed;
}

TEST_CASE("checks on statuses, on what was left over, and on timings") {
  const metrics::run_result result = mixed_result();
  CHECK(observed("5xx<2%", result) == "fail 2.00%");
  CHECK(observed("5XX<=20", result) == "pass 20");
  CHECK(observed("429=0", result) == "fail 10");
  CHECK(observed("404=0", result) == "pass 0");
  // The failed requests count against a good status.
  CHECK(observed("2xx>95%", result) == "fail 88.18%");
  CHECK(observed("unfinished<10", result) == "fail 10");
  CHECK(observed("unsent<50%", result) == "pass 44.50%");
  CHECK(observed("success_rps>=90", result) == "pass 90.00");
  CHECK(observed("errors=200", result) == "pass 200");
  CHECK(observed("connect.p99<1ms", result) == "pass 300.00us");
  CHECK(observed("first_byte.max<1ms", result) == "fail 4.00ms");
  CHECK(observed("tls_handshake.mean<1s", result) == "fail no data");
  CHECK(observed("5xx=0", {}) == "fail no data");
  for (const char* text : {"5x=0", "099=0", "5xx<1ms", "connect<1ms"})
    CHECK_REFUSED(analysis::parse_checks(text), "in '");
}

TEST_CASE("every timing of the result can be checked") {
  for (const metrics::metric& entry : metrics::all_metrics()) {
    if (!entry.is_time() || entry.path == "active_user_s") continue;
    const std::string text = std::string(entry.name()) + (entry.is_histogram() ? ".p99<1s" : "<1s");
    CHECK(analysis::parse_checks(text).at(0).statistic.source == &entry);
  }
}

TEST_CASE("a step keeps its name in checks when a timing has the same") {
  metrics::run_result result = mixed_result();
  result.steps = {{result, "connect"}, {result, "db.lag"}};
  CHECK(observed("connect.p99<1ms", result) == "fail 5.00ms");
  CHECK(observed("db.lag.max<1s", result) == "pass 5.00ms");
}

}  // namespace cowrk::checks_test
