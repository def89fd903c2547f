#include "metrics/table.hpp"
#include "analysis/checks.hpp"
#include "analysis/comparison.hpp"
#include "report/sweep.hpp"
#include "support/catch.hpp"

namespace cowrk::table_test {

using metrics::metric;
using metrics::run_result;

constexpr unsigned everywhere = metric::checked | metric::compared | metric::exported;
constexpr std::array added{metric{"requests.again", &metrics::request_counts::resent, everywhere},
                           metric{"longest_s", &run_result::duration_s, everywhere | metric::maximum},
                           metric{"dial_us", &run_result::connect_time, everywhere}};

run_result sample(std::uint64_t scale) {
  run_result run;
  run.requests = {.sent = 10, .responses = 10, .resent = scale};
  run.duration_s = 0.5 * static_cast<double>(scale);
  run.connect_time.record(100 * scale);
  run.steps.emplace_back().name = "login";
  run.steps.back().tally::merge(run);
  return run;
}

TEST_CASE("a line in the table says how its metric merges") {
  run_result whole = sample(3);
  const run_result other = sample(2);
  for (const metric& entry : added) {
    entry.merge(whole, other);
    entry.merge(whole.requests, other.requests);
  }
  CHECK(whole.requests.resent == 5);
  CHECK(whole.duration_s == 1.5);
  CHECK(whole.connect_time.count() == 2);
}

TEST_CASE("a line in the table makes its metric checkable") {
  const auto passes = [](std::string_view text) {
    return analysis::apply_checks(analysis::parse_checks(text, added), sample(3)).at(0).passed();
  };
  for (const char* text :
       {"requests.again=3", "login.requests.again<4", "longest=1500ms", "dial.p99.9<=300us"})
    CHECK(passes(text));
  for (const char* text : {"requests.again<3", "longest<1s", "dial.mean<300us", "login.longest<1h"})
    CHECK_FALSE(passes(text));
  CHECK_REFUSED(analysis::parse_checks("requests.sent<1"), "is not a metric");
}

TEST_CASE("a line in the table gets its metric compared and exported") {
  const std::vector before{sample(1)};
  const std::vector after{sample(2)};
  const metrics::comparison outcome = analysis::compare(before, after, std::nullopt, added);
  CHECK(outcome.parts.at(0).rows.back() ==
        std::vector<std::string>{"dial.p99", "100.00us", "200.00us", "+100.0%", "cannot tell"});
  CHECK(report::sweep_csv_header(after.front(), added)
            .ends_with(",requests.again,longest_us,dial.p50_us,dial.p99_us\n"));
  CHECK(report::sweep_csv_row(after, added).ends_with(",2,1000000,200,200\n"));
}

}  // namespace cowrk::table_test
