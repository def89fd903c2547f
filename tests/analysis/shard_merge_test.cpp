#include <cowrk/random.hpp>

#include <cmath>

#include "analysis/checks.hpp"
#include "analysis/shard_merge.hpp"
#include "metrics/run_verdict.hpp"
#include "report/result_file.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::shard_merge_test {

using enum metrics::outcome;
using test::add_arrivals;

/// A run that is built sample by sample, over four seconds.
struct made_run {
  void record(std::size_t second, std::uint64_t us, int status) {
    for (metrics::tally* tally :
         {static_cast<metrics::tally*>(&result), static_cast<metrics::tally*>(&result.steps.at(us % 2))}) {
      add_arrivals(*tally, status >= 400 ? wrong : good, 1, status);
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
    merged.checks.clear();
    CHECK(report::format_result(merged) == report::format_result(whole.finish()));
  }
}

metrics::run_result shard_with(std::uint64_t index, std::uint64_t answers, std::uint64_t errors,
                               std::string_view checks) {
  metrics::run_result shard{.shard = {index, 2}, .duration_s = 1};
  add_arrivals(shard, good, answers, 200);
  add_arrivals(shard, wrong, errors, 500);
  if (answers > 0) shard.latency.record(100, answers);
  if (!checks.empty())
    shard.checks =
        analysis::apply_checks(analysis::with_implied(analysis::parse_checks(checks), shard), shard);
  return shard;
}

metrics::run_verdict merged(const metrics::run_result& first, const metrics::run_result& second) {
  analysis::shard_merger merger;
  for (const auto* shard : {&first, &second})
    merger.add(report::parse_results(report::format_result(*shard)).front(), "shard");
  return metrics::verdict_of(report::parse_results(report::format_result(merger.finish(false))));
}

TEST_CASE("a merge applies the checks of every shard, and fails if any shard did") {
  using kind = metrics::run_verdict::kind;
  const metrics::run_result plain = shard_with(1, 1000, 0, "");
  CHECK(merged(plain, shard_with(2, 10, 0, "")).passed());

  const metrics::run_verdict by_second = merged(plain, shard_with(2, 10, 0, "200<100"));
  CHECK(by_second.state == kind::failed);
  CHECK(by_second.findings.at(0).observed == "1010");
  CHECK(by_second.findings.at(1).source == metrics::check_source::implied);

  const metrics::run_verdict by_shard = merged(plain, shard_with(2, 9, 1, "errors<5%"));
  CHECK(by_shard.state == kind::failed);
  CHECK(by_shard.findings.at(0).passed());
  CHECK(by_shard.findings.at(1).name == "shard 2/2 passes");

  CHECK(merged(plain, shard_with(2, 0, 0, "")).state == kind::failed);
  CHECK(merged(shard_with(1, 0, 0, ""), shard_with(2, 0, 0, "")).state == kind::no_response);
  metrics::run_result ended = shard_with(2, 10, 0, "errors=0");
  ended.cut_short = "a signal";
  CHECK(merged(plain, ended).state == kind::failed);
  ended.failure = "a script";
  CHECK(merged(plain, ended).state == kind::broken);
}

TEST_CASE("the rates of shards that ran one after the other do not add up to a pass") {
  const auto verdict_when_apart = [](double gap_s, std::string_view text) {
    analysis::shard_merger merger("shard", {});
    for (const std::uint64_t index : {1, 2}) {
      made_run shard;
      for (int i = 0; i < 40; ++i) shard.record(0, 100, 200);
      shard.result.shard = {index, 2};
      shard.result.origin.started_at = 1000 + static_cast<double>(index) * gap_s;
      merger.add(shard.finish(), "file");
    }
    return merger.finish(false, analysis::parse_checks(text)).checks.front();
  };
  CHECK(verdict_when_apart(0, "rps>18").passed());
  CHECK(verdict_when_apart(4, "rps>9").passed());
  CHECK_FALSE(verdict_when_apart(4, "rps>18").passed());
  CHECK(verdict_when_apart(4, "rps>18").observed == "10.00 over the 8.00s that the shards took together");
}

}  // namespace cowrk::shard_merge_test
