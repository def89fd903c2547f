#include "report/result_file.hpp"
#include "metrics/statistic.hpp"
#include "support/catch.hpp"
#include "system/files.hpp"

namespace cowrk::result_file_test {

TEST_CASE("stored files of format 1 are read whole") {
  for (const char* name : {"/format-1-run.json", "/format-1-search.json"}) {
    const std::string stored = read_file(std::string(COWRK_FIXTURES) + name);
    CHECK(report::format_result(report::parse_results(stored).front()) == stored);
  }
  const std::string sweep = read_file(COWRK_FIXTURES "/format-1-sweep.json");
  CHECK(report::format_runs(report::parse_results(sweep)) == sweep);
}

/// A result file in which the first key of that name is unknown to the reader, and so as good as absent.
std::string without(const metrics::run_result& run, const std::string& key) {
  std::string text = report::format_result(run);
  return text.insert(text.find('"' + key + '"') + 1, "other_");
}

TEST_CASE("a metric that is absent from a file is zero, and a damaged file is refused") {
  metrics::run_result run;
  run.requests = {.sent = 5, .responses = 5, .resent = 2};
  run.bytes_read = 7;
  run.lag.record(3);
  CHECK(report::parse_results(without(run, "resent")).front().requests.resent == 0);
  CHECK(report::parse_results(without(run, "bytes")).front().bytes_read == 0);
  CHECK(report::parse_results(without(run, "lag_us")).front().lag.count() == 0);
  for (const char* key : {"requests", "responses", "errors", "latency_us", "histogram", "duration_s"})
    CHECK_REFUSED(report::parse_results(without(run, key)), "damaged");
}

TEST_CASE("every metric in the table survives the file, and only a released one is written when zero") {
  const std::string empty = report::format_result({});
  for (const metrics::metric& entry : metrics::all_metrics()) {
    INFO(entry.path);
    metrics::run_result run;
    entry.visit(run, []<class Value>(Value& value) {
      if constexpr (std::is_same_v<Value, metrics::histogram>) {
        value.record(3);
      } else {
        value = 3;
      }
    });
    // The reader refuses counts that do not add up.
    run.requests.responses = 3;
    run.requests.sent = 3 + run.requests.failed + run.requests.unfinished;
    const metrics::statistic value{&entry};
    CHECK(value.of(report::parse_results(report::format_result(run)).front()) == value.of(run));
    const auto has = [&](std::string_view key) {
      return empty.find('"' + std::string(key) + '"') != std::string::npos;
    };
    const bool written = has(entry.key()) && (entry.group().empty() || has(entry.group()));
    CHECK(written == entry.has(metrics::metric::always_written));
  }
}

}  // namespace cowrk::result_file_test
