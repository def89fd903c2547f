#include "report/result_file.hpp"

#include <boost/json/parse.hpp>
#include "metrics/statistic.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::result_file_test {

/// Whether `written` has all that `stored` has. A later release may add members.
bool keeps(const boost::json::value& stored, const boost::json::value& written) {
  if (stored.is_object() && written.is_object()) {
    return std::all_of(stored.get_object().begin(), stored.get_object().end(), [&](const auto& member) {
      const boost::json::value* same = written.get_object().if_contains(member.key());
      return same != nullptr && keeps(member.value(), *same);
    });
  }
  if (!stored.is_array() || !written.is_array()) return stored == written;
  return std::equal(stored.get_array().begin(), stored.get_array().end(), written.get_array().begin(),
                    written.get_array().end(), keeps);
}

std::string written_again(const std::string& text) {
  const std::vector<metrics::run_result> runs = report::parse_results(text);
  return runs.size() > 1 ? report::format_runs(runs) : report::format_result(runs.front());
}

TEST_CASE("stored files of format 1 are read whole") {
  for (const char* name : {"run", "search", "sweep", "redirects"}) {
    INFO(name);
    const std::string stored = read_file(COWRK_FIXTURES "/format-1-" + std::string(name) + ".json");
    const std::string written = written_again(stored);
    CHECK(keeps(boost::json::parse(stored), boost::json::parse(written)));
    CHECK(written_again(written) == written);
  }
}

TEST_CASE("a file without outcomes is read into them") {
  using enum metrics::outcome;
  // Two requests each went to a redirect, a loop of them, a slow page, one that hangs and one that drops
  // them.
  const metrics::run_result run = report::read_results(COWRK_FIXTURES "/format-1-redirects.json").front();
  std::vector<std::uint64_t> counts;
  counts.reserve(metrics::all_outcomes.size());
  for (const metrics::outcome which : metrics::all_outcomes) counts.push_back(run.outcomes[which]);
  CHECK(counts == std::vector<std::uint64_t>{1, 1, 3, 2, 2, 1});
  CHECK(run.good_status == metrics::status_counts{{200, 1}});
  CHECK(run.bad_status == metrics::status_counts{{200, 1}, {302, 2}, {503, 1}});
  CHECK(run.errors.stray == 0);
  CHECK(run.targets.at(1).outcomes[wrong] == 2);
  CHECK_FALSE(run.facts.has_closed_loop);
}

/// A result file in which the first key of that name is unknown to the reader, and so as good as absent.
std::string without(const metrics::run_result& run, const std::string& key) {
  std::string text = report::format_result(run);
  return text.insert(text.find('"' + key + '"') + 1, "other_");
}

TEST_CASE("a metric that is absent from a file is zero, and a damaged file is refused") {
  metrics::run_result run;
  test::add_arrivals(run, metrics::outcome::good, 5);
  run.requests.resent = 2;
  run.bytes_read = 7;
  run.lag.record(3);
  CHECK(report::parse_results(without(run, "resent")).front().requests.resent == 0);
  CHECK(report::parse_results(without(run, "bytes")).front().bytes_read == 0);
  CHECK(report::parse_results(without(run, "lag_us")).front().lag.count() == 0);
  for (const char* key : {"requests", "responses", "errors", "latency_us", "histogram", "duration_s", "good"})
    CHECK_REFUSED(report::parse_results(without(run, key)), "damaged");
}

TEST_CASE("every metric in the table survives the file, and only a released one is written when zero") {
  const boost::json::object empty = boost::json::parse(report::format_result({})).as_object();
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
    run.outcomes[metrics::outcome::good] = run.good_streams;
    run.outcomes[metrics::outcome::failed] = run.arrivals() - run.good_streams;
    const metrics::statistic value{&entry};
    CHECK(value.of(report::parse_results(report::format_result(run)).front()) == value.of(run));
    const boost::json::value whole = empty;
    const boost::json::value* group = entry.group().empty() ? &whole : empty.if_contains(entry.group());
    const bool written = group != nullptr && group->as_object().contains(entry.key());
    CHECK(written == entry.has(metrics::metric::always_written));
  }
}

}  // namespace cowrk::result_file_test
