#include "analysis/checks.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::checks_test {

using enum metrics::outcome;
using test::add_arrivals;

TEST_CASE("checks") {
  metrics::run_result result;
  result.duration_s = 2;
  add_arrivals(result, good, 999);
  add_arrivals(result, wrong, 1, 500);
  for (std::uint64_t us = 1; us <= 1000; ++us) result.latency.record(us);
  result.steps.emplace_back().name = "v1.0";
  result.steps.back().tally::merge(result);
  result.scenario_checks = {{"a", 99, 1}, {"b", 100, 0}};
  const auto passes = [&](std::string_view text) {
    return analysis::apply_checks(analysis::parse_checks(text), result).at(0).passed();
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
  add_arrivals(result, good, 900, 200);
  for (const auto& [status, count] : {std::pair{200, 70}, {429, 10}, {500, 15}, {503, 5}})
    add_arrivals(result, wrong, count, status);
  add_arrivals(result, failed, 100);
  add_arrivals(result, undecided, 10);
  result.outcomes[undecided] += result.requests.unsent = 890;
  result.latency.record(5000);
  result.connect_time.record(300);
  result.first_byte.record(4000);
  return result;
}

std::string observed(std::string_view text, const metrics::run_result& result) {
  const metrics::check_verdict verdict = analysis::apply_checks(analysis::parse_checks(text), result).at(0);
  return (verdict.passed() ? "pass " : "fail ") + verdict.observed;
}

TEST_CASE("checks on statuses, on what was left over, and on timings") {
  const metrics::run_result result = mixed_result();
  CHECK(observed("5xx<1.8%", result) == "fail 1.82%");
  CHECK(observed("5XX<=20", result) == "pass 20");
  CHECK(observed("429=0", result) == "fail 10");
  CHECK(observed("404=0", result) == "pass 0");
  // The failed requests count against a good status, and so do the wrong answers that had it.
  CHECK(observed("2xx>95%", result) == "fail 81.82%");
  CHECK(observed("2xx<85%", result) == "fail 88.18%");
  CHECK(observed("good>81%", result) == "pass 81.82%");
  CHECK(observed("errors<18%", result) == "fail 18.18%");
  CHECK(observed("wrong=100", result) == "pass 100");
  CHECK(observed("undecided<46%", result) == "pass 45.00%");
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

TEST_CASE("a check on outcomes fails, and says why, once more than half of its arrivals are undecided") {
  metrics::run_result result{.duration_s = 1};
  add_arrivals(result, good, 10, 200);
  add_arrivals(result, undecided, 10);
  result.latency.record(5);
  CHECK(observed("errors=0", result) == "pass 0");
  add_arrivals(result, undecided, 1);
  CHECK(observed("errors=0", result) == "fail 0, but 11 of 21 requests were undecided at the end");
  for (const auto& each :
       analysis::apply_checks(analysis::parse_checks("errors<1%,2xx>9%,5xx=0,success_rps>1"), result))
    CHECK(each.state == metrics::verdict::undecided);
  CHECK(observed("p99<1s", result) == "pass 5.00us");
}

TEST_CASE(
    "an outage bounds every share in a closed loop, and under a rate only as far as arrivals are undecided") {
  metrics::run_result result{.duration_s = 10, .outage_s = 2};
  add_arrivals(result, good, 100, 200);
  result.good_requests = result.good_calls = result.grpc_statuses[0] = 100;
  result.scenario_checks = {{"a", 100, 0}};
  const auto all_are = [&](bool passed, std::string_view checks) {
    for (const auto& each : analysis::apply_checks(analysis::parse_checks(checks), result)) {
      INFO(each.name);
      CHECK(each.passed() == passed);
    }
  };
  const char* const strict =
      "errors<19%,5xx<19%,2xx>81%,good>81%,checks>81%,a.checks>81%,goodput>81%,grpc_status.OK>81%,grpc_"
      "status.internal<19%";
  all_are(true, strict);
  add_arrivals(result, undecided, 20);
  all_are(true, strict);
  CHECK(observed("errors<16%", result) == "fail 0.00%, but the server was out for 20.00% of the time");
  result.facts.has_closed_loop = true;
  all_are(false, strict);
  all_are(true, "errors<21%,5xx<21%,2xx>79%,checks>79%,goodput>79%,grpc_status.OK>79%");
  CHECK(observed("errors<1%", result) == "fail 0.00%, but the server was out for 20.00% of the time");
}

TEST_CASE("under a rate, streams that are alive do not hide an outage") {
  metrics::run_result result{.duration_s = 4, .outage_s = 3};
  add_arrivals(result, good, 80, 200);
  result.good_streams = 60;
  CHECK(observed("errors<74%", result) == "fail 0.00%, but the server was out for 75.00% of the time");
}

TEST_CASE("errors that belong to no arrival fail a check on errors") {
  metrics::run_result result;
  add_arrivals(result, good, 100, 200);
  result.errors.connect = 3;
  CHECK(observed("errors=0", result) == "fail 0, but 3 connects failed");
  CHECK(observed("errors<2.9%", result) == "fail 0.00%, but 3 connects failed");
  CHECK(observed("errors<3%", result) == "pass 0.00%");
  CHECK(observed("2xx>99%", result) == "fail 100.00%, but 3 connects failed");
  result.errors.stray = result.errors.exception = 5;
  CHECK(observed("errors<1%", result) == "fail 5.00%");
  CHECK(observed("2xx>96%", result) == "fail 100.00%, but 5 errors belonged to no request");
  CHECK(observed("5xx<1%", result) == "pass 0.00%");
}

std::string implied_by(std::string_view checks, const metrics::run_result& result = {}) {
  std::string all;
  for (const analysis::check& each : analysis::with_implied(analysis::parse_checks(checks), result))
    all += each.source == metrics::check_source::implied ? each.text + ' ' : "";
  return all;
}

TEST_CASE("a gate gets a bound on errors unless it bounds the whole run's bad outcomes itself") {
  for (const char* text : {"p99<1s", "5xx=0", "2xx>100", "2xx<70%", "429>10%", "a.errors<5%", "a.2xx>70%",
                           "checks>50%", "success_rps>1", "goodput>5", "late=0", "unsent<1%"}) {
    INFO(text);
    CHECK(implied_by(text) == "errors<1% ");
  }
  for (const char* text : {"errors<5%", "p99<1s,errors=0", "2xx>70%", "200=100%", "good>=5%", "goodput>50%",
                           "grpc_status.OK>50%"}) {
    INFO(text);
    CHECK(implied_by(text).empty());
  }
  const metrics::run_result with_checks{.scenario_checks = {{"a", 1, 1}}};
  CHECK(implied_by("p99<1s", with_checks) == "errors<1% checks>99% ");
  CHECK(implied_by("errors=0,a.checks>5%", with_checks) == "checks>99% ");
  CHECK(implied_by("errors=0,checks>5%", with_checks).empty());
  CHECK(analysis::with_implied({}, with_checks).empty());
}

TEST_CASE("every timing of the result can be checked") {
  for (const metrics::metric& entry : metrics::all_metrics()) {
    if (!entry.is_time() || entry.path == "active_user_s") continue;
    const std::string text = std::string(entry.name()) + (entry.is_histogram() ? ".p99<1s" : "<1s");
    CHECK(analysis::parse_checks(text).at(0).figure.statistic.source == &entry);
  }
}

TEST_CASE("a step keeps its name in checks when a timing has the same") {
  metrics::run_result result = mixed_result();
  result.steps = {{result, "connect"}, {result, "db.lag"}};
  CHECK(observed("connect.p99<1ms", result) == "fail 5.00ms");
  CHECK(observed("db.lag.max<1s", result) == "pass 5.00ms");
}

TEST_CASE("a time without a unit holds only for a scenario's own metric") {
  metrics::run_result result = mixed_result();
  result.steps.emplace_back().name = "browse";
  result.steps.back().tally::merge(result);
  result.own_metrics = result.steps;
  result.own_metrics.back().name = "visits";
  CHECK(observed("browse.p99<200", result) == "fail no data: a time needs a unit; write 200ms, or 200s");
  CHECK(observed("browse.p99>0", result).starts_with("pass"));
  CHECK(observed("visits.p99<6000", result) == "pass 5000");
}

TEST_CASE("no check passes on the latency of WebSocket replies that may have been mixed up") {
  metrics::run_result result = mixed_result();
  REQUIRE(observed("p99<1s", result).starts_with("pass"));
  result.unasked_messages = 1;
  CHECK(observed("p99<1s", result).starts_with("fail no data: 1 WebSocket messages answered no request"));
  CHECK(observed("connect.p99<1s", result).starts_with("pass"));
}

TEST_CASE("no check passes on the first event of streams that often had none") {
  metrics::run_result result = mixed_result();
  result.facts.reads_tokens = true;
  result.events = 1;
  result.ttft.record(100);
  result.first_event.record(100);
  for (const char* text : {"ttft.p50<1s", "first_event.max<1s"}) {
    result.empty_streams = 10;
    CHECK(observed(text, result).starts_with("pass"));
    result.empty_streams = 11;
    CHECK(observed(text, result) == "fail no data: 11 of 1000 streams ended empty");
  }
}

}  // namespace cowrk::checks_test
