#include <cmath>

#include "analysis/rate_search.hpp"
#include "support/catch.hpp"

namespace cowrk::rate_search_test {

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
    ++(free_at < 5 ? result.requests.responses : result.requests.unfinished);
    if (free_at < 5) result.latency.record(static_cast<std::uint64_t>((free_at - due) * 1e6));
  }
  result.uncorrected_latency = result.latency;
  result.checks = {{"p99<50ms", result.latency.percentile(99) < 50'000}};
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
