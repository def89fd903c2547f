// Units, URLs, times and checks, as people type them.

#include "analysis/checks.hpp"
#include "cli/start_time.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "net/url.hpp"
#include "support/catch.hpp"
#include "workloads/scenario/gcc12_lint.hpp"

namespace cowrk::parsing_test {

using namespace std::chrono_literals;

TEST_CASE("units") {
  CHECK(parse_count("1.1k") == 1100);
  CHECK(parse_count("2m") == 2'000'000);
  CHECK(parse_size("16KiB") == 16384);
  CHECK(parse_duration("1.5") == 1500ms);
  CHECK(parse_duration("250us") == 250us);
  CHECK(parse_duration("0.5m") == 30s);
  CHECK(parse_cpu_list("0,2-4") == std::vector{0, 2, 3, 4});
  for (const char* bad : {"", "-1", "1.5", "1e3", "k", "1kk", "1,000", "nan"})
    CHECK_REFUSED(parse_count(bad), "whole number");
  CHECK_REFUSED(parse_count("99999999999999999999"), "too large");
  CHECK_REFUSED(parse_duration("10x"), "500ms");
}

TEST_CASE("URLs") {
  const net::url url = net::parse_url("HTTPS://me:p%40ss@[::1]:8443?q={a|b}#part");
  CHECK(url.origin() == "https://[::1]:8443");
  CHECK(url.authority == "[::1]:8443");
  CHECK(url.target == "/?q={a|b}");
  CHECK(url.credentials == "me:p@ss");
  CHECK(net::parse_url("http://localhost").server.port == 80);
  CHECK(net::mask_password("http://me:p@ss@localhost/a@b") == "http://me:***@localhost/a@b");
  for (const char* bad : {"localhost:80", "ftp://localhost", "http://", "http://localhost:0",
                          "http://localhost:65536", "http://[::1", "http://::1/", "http://localhost/a b",
                          "http://localhost/\r\nA:b", "tcp://localhost"}) {
    CHECK_REFUSED(net::parse_url(bad), "invalid URL");
  }
}

TEST_CASE("references resolve as in RFC 3986") {
  const net::url base = net::parse_url("http://localhost/b/c/d?q");
  CHECK(net::resolve_reference(base, "g").target == "/b/c/g");
  CHECK(net::resolve_reference(base, "../../../g?x/../y").target == "/g?x/../y");
  CHECK(net::resolve_reference(base, "..").target == "/b/");
  CHECK(net::resolve_reference(base, "?y").target == "/b/c/d?y");
  CHECK(net::resolve_reference(base, "//localhost:81/x").server.port == 81);
}

TEST_CASE("start times") {
  const cli::wall_time now(1'893'456'000s);  // 2030-01-01T00:00:00Z
  CHECK(cli::parse_start_time("1893456010.5", now) - now == 10500ms);
  CHECK(cli::parse_start_time("2030-01-01T00:01:00.25Z", now) - now == 60250ms);
  CHECK(cli::parse_start_time("2030-01-01T02:00:30+02:00", now) - now == 30s);
  CHECK_REFUSED(cli::parse_start_time("1893455000", now), "passed");
  CHECK_REFUSED(cli::parse_start_time("soon", now), "not a time");
}

TEST_CASE("text that is not UTF-8, or that holds controls, is made safe to show") {
  CHECK(printable("a\r\n\x1b[0m\xff é") == "a\\r\\n\\x1b[0m\xef\xbf\xbd é");
  CHECK(from_base64(to_base64("any\xff bytes")) == "any\xff bytes");
}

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

TEST_CASE("the forms of co_await that GCC 12 miscompiles are found, and no others") {
  const auto count = [](std::string_view source) { return scenarios::find_risky_awaits(source).size(); };
  for (const char* risky :
       {"if (co_await a()) {}", "while (!(co_await a()).ok()) {}", "for (int i = 0; co_await a(); ++i) {}",
        "x = b && co_await a();", "x = b ? co_await a() : 1;", "co_await a(options{name});"}) {
    CHECK(count(risky) == 1);
  }
  CHECK(
      count(
          R"src(if (a && b) co_await x; for (;;) r = co_await y(b ? 1 : 2); auto&& z = co_await f("{", R"({"a":1})");
                    // if (co_await a())
                    while (u.running()) { co_await g(1'000); })src") == 0);
}

}  // namespace cowrk::parsing_test
