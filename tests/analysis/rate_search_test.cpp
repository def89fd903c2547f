#include <cmath>

#include "analysis/rate_search.hpp"
#include "report/text_report.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::rate_search_test {

using enum metrics::outcome;
using test::add_arrivals;

/// Five seconds against a first-come queue, with a check of p99 < 50 ms.
metrics::probe simulate(double rate, double capacity) {
  metrics::run_result result;
  result.paced = true;
  result.duration_s = 5;
  double free_at = 0;
  for (int i = 0; i < 5 * rate; ++i) {
    const double due = i / rate;
    free_at = std::max(free_at, due) + 1 / capacity;
    ++result.due;
    add_arrivals(result, free_at < 5 ? good : undecided, 1);
    if (free_at < 5) result.latency.record(static_cast<std::uint64_t>((free_at - due) * 1e6));
  }
  result.uncorrected_latency = result.latency;
  result.checks = {{"p99<50ms", result.latency.percentile(99) < 50'000 ? metrics::verdict::passed
                                                                       : metrics::verdict::failed}};
  return analysis::judge_probe(rate, result, 100000);
}

TEST_CASE("the search finds a known capacity from above and from below, and confirms it") {
  for (const double capacity : {37.0, 1234.0}) {
    for (const double first : {10.0, 3000.0}) {
      const metrics::rate_search search =
          analysis::search_rate(first, 1, [&](double rate) { return simulate(rate, capacity); });
      CHECK(std::abs(search.rate / capacity - 1) < 0.03);
      CHECK(search.limited_by == "server");
      CHECK(std::count_if(search.probes.begin(), search.probes.end(),
                          [&](const auto& probe) { return probe.rate == search.rate; }) == 2);
    }
  }
}

/// Two seconds at 1,000 a second. A request that `service_s` keeps past the end is unfinished.
template <class Service>
metrics::run_result served(Service service_s) {
  metrics::run_result result;
  result.duration_s = 2;
  for (int i = 0; i < 2000; ++i) {
    const double left_s = 2 - i / 1000.0;
    ++result.due;
    add_arrivals(result, service_s(i) < left_s ? good : undecided, 1);
    if (service_s(i) < left_s || service_s(i) > 2)
      result.uncorrected_latency.record(static_cast<std::uint64_t>(std::min(service_s(i), left_s) * 1e6));
  }
  return result;
}

TEST_CASE("slow requests that are still open at the end are no misses, unless the server froze") {
  for (const double slow_s : {0.3, 1.2}) {
    const auto mixed = served([&](int i) { return i % 3 == 0 ? slow_s : 0.001; });
    CHECK(analysis::judge_probe(1000, mixed, 5000).failure.empty());
  }
  const auto frozen = served([](int i) { return i < 1800 ? 0.001 : 60; });
  CHECK(analysis::judge_probe(1000, frozen, 5000).failure == "rate not achieved");
}

TEST_CASE("a growing queue is seen although each interval has few responses") {
  const double capacity = GENERATE(40.0, 60.0, 72.0, 79.0, 120.0);
  const bool has_queue = GENERATE(false, true);
  const int rate = static_cast<int>(1.3 * capacity);
  constexpr std::size_t parts = 8;
  metrics::run_result result;
  result.duration_s = 1;
  std::array<metrics::histogram, parts> ended;
  for (int i = 0; i < rate; ++i) {
    const double due = static_cast<double>(i) / rate;
    // Without a queue, the server is as slow, but keeps up.
    const double end = has_queue ? (i + 1) / capacity : due + 0.3;
    ++result.due;
    add_arrivals(result, end < 1 ? good : undecided, 1);
    if (end >= 1) continue;
    const auto took_us = static_cast<std::uint64_t>((end - due) * 1e6);
    result.uncorrected_latency.record(took_us);
    ended.at(static_cast<std::size_t>(end * parts)).record(took_us);
  }
  std::vector<metrics::interval> spans;
  spans.reserve(parts);
  for (const metrics::histogram& each : ended)
    spans.push_back({.responses = each.count(), .latency = metrics::packed_histogram(each)});
  result.intervals = metrics::timeline(1.0 / parts, spans);
  CHECK(analysis::judge_probe(rate, result, 5000).failure == (has_queue ? "rate not achieved" : ""));
}

TEST_CASE("requests that failed or were turned away are not achieved, in a scenario either") {
  for (const std::uint64_t iterations : {0, 2000}) {
    metrics::run_result result = served([](int) { return 0.0001; });
    result.iterations = iterations;
    result.requests = {};
    result.outcomes = {};
    add_arrivals(result, good, 1000, 200);
    add_arrivals(result, wrong, 400, 404);
    add_arrivals(result, wrong, 200, 503);
    add_arrivals(result, failed, 400);
    const metrics::probe judged = analysis::judge_probe(1000, result, 5000);
    CHECK(judged.achieved == 700);
    CHECK(judged.failure == "rate not achieved");
  }
}

TEST_CASE("a probe that is shorter than one healthy stream does not blame the server") {
  metrics::run_result result = served([](int) { return 60.0; });
  result.events = 5000;
  const metrics::probe judged = analysis::judge_probe(1000, result, 5000);
  CHECK(judged.failure == "no stream ended within -d");
  CHECK(judged.limited_by == "unknown");
}

TEST_CASE("a search that cannot tell what set the limit does not name the server") {
  const metrics::rate_search search = analysis::search_rate(100, 1, [](double rate) {
    return metrics::probe{.rate = rate, .failure = rate > 150 ? "slow" : "", .limited_by = "unknown"};
  });
  CHECK(report::format_search_conclusion(search, {}).find("Limited by: unknown") != std::string::npos);
}

TEST_CASE("a rate that passes only once does not win") {
  std::map<double, int> tries;
  const metrics::rate_search search = analysis::search_rate(100, 1, [&](double rate) {
    const bool passes = rate <= 500 || (rate <= 600 && tries[rate]++ == 0);
    return metrics::probe{.rate = rate, .failure = passes ? "" : "slow", .limited_by = "server"};
  });
  CHECK((search.rate > 480 && search.rate <= 500));
  CHECK(analysis::search_rate(100, 1, [](double rate) {
          return metrics::probe{.rate = rate, .failure = "slow"};
        }).rate == 0);
}

}  // namespace cowrk::rate_search_test
