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
  result.steps.back().merge(result);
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

}  // namespace cowrk::checks_test
