#include <cowrk/random.hpp>

#include <cmath>

#include "metrics/histogram.hpp"
#include "support/catch.hpp"

namespace cowrk::histogram_test {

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

}  // namespace cowrk::histogram_test
