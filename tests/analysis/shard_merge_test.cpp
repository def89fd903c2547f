#include <cowrk/random.hpp>

#include <cmath>

#include "analysis/shard_merge.hpp"
#include "report/result_file.hpp"
#include "support/catch.hpp"

namespace cowrk::shard_merge_test {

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

}  // namespace cowrk::shard_merge_test
