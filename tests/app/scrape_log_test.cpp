#include "app/scrape_log.hpp"

#include <fmt/format.h>

#include "support/catch.hpp"

namespace cowrk::scrape_log_test {

using app::scrape_log;
using lines = std::vector<std::string>;

/// "name{labels} reading mean: value value ..."
lines shown(const scrape_log& log) {
  lines all;
  for (const metrics::scraped_series& each : log.series("", 1e9)) {
    all.push_back(fmt::format("{}{} {} {}:", each.metric, each.labels,
                              metrics::reading_names.at(static_cast<std::size_t>(each.is)), each.mean));
    for (const metrics::scraped_series::point& point : each.points)
      all.back() += fmt::format(" {}", point.value);
  }
  return all;
}

std::string page(int requests, double heap) {
  return fmt::format(
      "# HELP served_total With a }} and a \"quote.\n# TYPE served counter\r\n"
      "served_total{{code=\"200\",path=\"/a,b}} \\\"c\"}} {0} 1700000000\nserved_total{{code=\"500\"}} 0\n"
      "# TYPE heap gauge\nheap {1}\nunknown NaN\n\n"
      "# TYPE gc histogram\ngc_bucket{{le=\"+Inf\"}} {0}\ngc_sum {2}\ngc_count {0}\n# EOF\n",
      requests, heap, requests * 0.5);
}

TEST_CASE("scraped counters become rates, also across a restart, and histograms means") {
  scrape_log log({});
  log.add(0, page(100, -1));
  log.add(2, page(140, 2));
  log.add(4, page(20, 5e0));
  CHECK(shown(log) == lines{"gc mean 0.5: 0.5 0.5", "heap value 2: -1 2 5",
                            R"(served_total{code="200",path="/a,b} \"c"} per_second 15: 20 10)",
                            R"(served_total{code="500"} per_second 0: 0 0)"});
}

TEST_CASE("metrics are chosen by name, family and label") {
  scrape_log log({{"served", "code=500"}, {"gc_count", ""}, {"heap", R"(zone="a")"}});
  log.add(0, page(0, 1));
  log.add(1, page(8, 1));
  CHECK(shown(log) == lines{"gc_count per_second 8: 8", R"(served_total{code="500"} per_second 0: 0)"});
  REQUIRE(log.unseen().size() == 1);
  CHECK(log.unseen()[0].name == "heap");
}

TEST_CASE("a scrape's series and points are bounded") {
  scrape_log log({});
  std::string wide;
  for (int i = 0; i < 65; ++i) wide += fmt::format("m{{id=\"{}\"}} 1\n", i);
  CHECK_REFUSED(log.check(wide), "over 64 series; choose some, as with --scrape-metric m");
  CHECK_REFUSED(log.check("<html>\n<p>hello"), "not in Prometheus's text format");
  for (int second = 0; second < 10'000; ++second) log.add(second, fmt::format("n_total {}\n", 3 * second));
  log.add(10'000, wide);
  const std::vector<metrics::scraped_series> all = log.series("", 1e9);
  CHECK(all.size() == 64);
  CHECK(log.has_left_some_out());
  CHECK(all.back().points.size() <= scrape_log::most_points);
  CHECK(all.back().points.back().t_s > 9990);
  CHECK(std::ranges::all_of(all.back().points, [](const auto& each) { return each.value == 3; }));
}

}  // namespace cowrk::scrape_log_test
