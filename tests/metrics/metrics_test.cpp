#include <cowrk/random.hpp>

#include <cmath>

#include "analysis/comparison.hpp"
#include "analysis/shard_merge.hpp"
#include "core/files.hpp"
#include "core/number_format.hpp"
#include "metrics/inference.hpp"
#include "report/format.hpp"
#include "report/result_file.hpp"
#include "support/catch.hpp"

namespace cowrk::metrics_test {

TEST_CASE("percentiles are right to three digits, and the mean and extremes exactly") {
  random_source random(7);
  std::vector<std::uint64_t> values;
  metrics::histogram samples;
  double sum = 0;
  for (int i = 0; i < 10000; ++i) {
    values.push_back(static_cast<std::uint64_t>(std::exp(random.fraction() * 22)));
    samples.record(values.back());
    sum += static_cast<double>(values.back());
  }
  std::sort(values.begin(), values.end());
  for (const std::size_t rank : {1, 100, 5000, 9000, 9990, 9999}) {
    const std::uint64_t exact = values[rank - 1];
    CHECK(samples.percentile(static_cast<double>(rank) / 100) >= exact);
    CHECK(samples.percentile(static_cast<double>(rank) / 100) <= exact + exact / 1000);
  }
  CHECK(samples.min() == values.front());
  CHECK(samples.percentile(100) == values.back());
  CHECK(samples.mean() == sum / 10000);
}

TEST_CASE("the hundredth percentile is the maximum, however many samples lie below it") {
  metrics::histogram samples;
  samples.record(5, std::uint64_t{1} << 55U);
  samples.record(9);
  CHECK(samples.percentile(100) == 9);
}

TEST_CASE("deviation") {
  metrics::histogram samples;
  for (const std::uint64_t value : {2, 4, 4, 4, 5, 5, 7, 9}) samples.record(value);
  CHECK(std::abs(samples.stdev() - std::sqrt(32.0 / 7)) < 1e-12);
  CHECK(samples.share_within_stdev() == 0.75);
}

TEST_CASE("wrk's correction adds the samples that its rule names") {
  metrics::histogram samples;
  samples.record(150);
  samples.record(450);
  std::vector<std::uint64_t> seen;
  for (const auto& bucket : samples.with_wrk_correction(100).buckets())
    seen.insert(seen.end(), bucket.count, bucket.value);
  CHECK(seen == std::vector<std::uint64_t>{150, 150, 250, 350, 450});
  samples.record(3'000'000);
  CHECK(samples.with_wrk_correction(100).count() == 5 + 1 + 29'998);
}

TEST_CASE("figures are written as wrk writes them") {
  CHECK(format_microseconds(849) == "849.00us");
  CHECK(format_microseconds(850) == "0.85ms");
  CHECK(format_microseconds(999'000) == "999.00ms");
  CHECK(format_microseconds(60e6) == "1.00m");
  CHECK(format_binary(7.81 * 1024 * 1024) == "7.81M");
  CHECK(format_length(90) == "90s");
  CHECK(format_share(0.00001) == "0.001%");
  CHECK(report::csv_text("=1+\"1\"") == "\"'=1+\"\"1\"\"\"");
}

TEST_CASE("a long run's intervals stay bounded and lose nothing") {
  metrics::histogram one;
  one.record(5);
  metrics::timeline line(0.1);
  for (int i = 1; i <= 9000; ++i) line.add({i * 0.1, 0.1, 1, 0, 0, metrics::packed_histogram(one)});
  std::uint64_t samples = 0;
  for (const metrics::interval& span : line.intervals()) {
    samples += span.latency.unpack().count();
    REQUIRE(span.responses == 8);
  }
  CHECK(line.intervals().size() == 1125);
  CHECK(samples == 9000);
}

/// A run that is built sample by sample, over four seconds.
struct made_run {
  void record(std::size_t second, std::uint64_t us, int status) {
    for (metrics::tally* tally :
         {static_cast<metrics::tally*>(&result), static_cast<metrics::tally*>(&result.steps.at(us % 2))}) {
      tally->merge({{.sent = 1, .responses = 1}, {.status = status >= 400 ? 1U : 0U}, {{status, 1}}});
      tally->latency.record(us);
    }
    seconds.at(second).record(us);
  }

  metrics::run_result finish() {
    result.duration_s = 4;
    for (std::size_t i = 0; i < seconds.size(); ++i) {
      result.intervals.add(
          {static_cast<double>(i + 1), 1, seconds[i].count(), 0, 0, metrics::packed_histogram(seconds[i])});
    }
    return result;
  }

  metrics::run_result result{.steps = {{{}, "even"}, {{}, "odd"}}};
  std::array<metrics::histogram, 4> seconds;
};

TEST_CASE("merging shards, through their files, equals recording every sample in one place") {
  for (const std::size_t count : {1, 2, 7, 100}) {
    random_source random(count);
    made_run whole;
    std::vector<made_run> shards(count);
    for (int i = 0; i < 2000; ++i) {
      const auto us = static_cast<std::uint64_t>(std::exp(random.fraction() * 16));
      const std::size_t second = random() % 4;
      const int status = random() % 10 == 0 ? 503 : 200;
      whole.record(second, us, status);
      shards[random() % count].record(second, us, status);
    }
    analysis::shard_merger merger;
    for (std::size_t i = 0; i < count; ++i) {
      shards[i].result.shard = {i + 1, count};
      merger.add(report::parse_results(report::format_result(shards[i].finish())).front(), "shard");
    }
    metrics::run_result merged = merger.finish(false);
    merged.shards.clear();
    CHECK(report::format_result(merged) == report::format_result(whole.finish()));
  }
}

TEST_CASE("stored files of format 1 are read whole") {
  for (const char* name : {"/format-1-run.json", "/format-1-search.json"}) {
    const std::string stored = read_file(std::string(COWRK_FIXTURES) + name);
    CHECK(report::format_result(report::parse_results(stored).front()) == stored);
  }
  const std::string sweep = read_file(COWRK_FIXTURES "/format-1-sweep.json");
  CHECK(report::format_runs(report::parse_results(sweep)) == sweep);
}

TEST_CASE("the median's interval") {
  const metrics::median_estimate five = metrics::estimate_median({5, 1, 4, 2, 3});
  CHECK((five.median == 3 && five.low == 1 && five.high == 5));
  CHECK(std::abs(five.confidence - 0.9375) < 1e-12);
  const metrics::median_estimate ten = metrics::estimate_median({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK((ten.median == 5.5 && ten.low == 2 && ten.high == 9));
  CHECK(std::abs(ten.confidence - (1 - 22.0 / 1024)) < 1e-12);
}

/// Five runs of a server whose speed wanders by a few percent.
std::vector<metrics::run_result> repeats(random_source& random, double slowness) {
  std::vector<metrics::run_result> runs(5);
  for (metrics::run_result& run : runs) {
    const double pace = slowness * (1 + 0.03 * (random.fraction() + random.fraction() - 1));
    run.duration_s = 1;
    run.requests.sent = run.requests.responses = static_cast<std::uint64_t>(10000 / pace);
    for (int i = 0; i < 300; ++i)
      run.latency.record(static_cast<std::uint64_t>(pace * (700 - 100 * std::log1p(-random.fraction()))));
  }
  return runs;
}

TEST_CASE("compare stays quiet on one distribution, and flags a slowdown of 20%") {
  int false_alarms = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    random_source random(seed);
    const auto before = repeats(random, 1);
    const metrics::comparison same = analysis::compare(before, repeats(random, 1), 0.05);
    if (same.parts.at(0).conclusion.find("No difference") == std::string::npos) ++false_alarms;
    const metrics::comparison slower = analysis::compare(before, repeats(random, 1.2), 0.05);
    CHECK(slower.parts.at(0).rows.at(1).back() == "worse");
    CHECK(slower.regressions.size() >= 2);
  }
  CHECK(false_alarms <= 3);
}

}  // namespace cowrk::metrics_test
