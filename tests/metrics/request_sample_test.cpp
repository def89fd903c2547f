#include "metrics/request_sample.hpp"

#include <cowrk/random.hpp>

#include "client/batch_lots.hpp"
#include "metrics/knee.hpp"
#include "metrics/silences.hpp"
#include "support/catch.hpp"

namespace cowrk::request_sample_test {

using metrics::request_sample;
using namespace std::chrono_literals;

void offer(request_sample& sample, request_sample::lot drawn, std::uint64_t latency_us) {
  if (sample.takes(drawn, latency_us)) sample.add(drawn, {.latency_us = latency_us});
}

std::vector<request_sample::lot> counted_lots(request_sample& sample) {
  sample.prune();
  std::vector<request_sample::lot> lots;
  for (const request_sample::entry& each : sample.entries()) {
    if (each.weight() > 0) lots.push_back(each.drawn);
  }
  std::sort(lots.begin(), lots.end());
  return lots;
}

TEST_CASE("a sample is the same in whatever order, and in however many parts, its requests come") {
  random_source random(1);
  std::vector<std::pair<std::uint64_t, request_sample::lot>> requests(100'000);
  const std::uint64_t latencies = GENERATE(3U, 1'000'000U);
  for (auto& [latency, drawn] : requests)
    std::tie(latency, drawn) = std::pair(random() % latencies, random());
  request_sample whole;
  std::array<request_sample, 3> parts;
  for (const auto& [latency, drawn] : requests) offer(whole, drawn, latency);
  // Slowest first, so that early thresholds are far too high.
  std::sort(requests.rbegin(), requests.rend());
  for (std::size_t i = 0; i < requests.size(); ++i)
    offer(parts.at(i * 3 / requests.size()), requests[i].second, requests[i].first);
  parts[0].merge(parts[2]);
  parts[0].merge(parts[1]);
  CHECK(counted_lots(parts[0]) == counted_lots(whole));
}

TEST_CASE("a sample's weights stand for the run and for its tail, and its size stays") {
  random_source random(2);
  request_sample sample;
  std::uint64_t seen = 0;
  for (const std::uint64_t length : {20'000U, 1'000'000U}) {
    for (; seen < length; ++seen) offer(sample, random(), random() % 1'000'000);
    sample.prune();
    CHECK(sample.entries().size() < 850);
    for (const double share : {1.0, 0.1, 0.01}) {
      double weight = 0;
      for (const request_sample::entry& each : sample.entries())
        weight += static_cast<double>(each.latency_us) >= 1e6 * (1 - share) ? each.weight() : 0;
      CHECK(std::abs(weight / share / static_cast<double>(length) - 1) < 0.25);
    }
  }
}

TEST_CASE("each request of a batch has a fair lot") {
  random_source random(3);
  client::batch_lots lots;
  for (const std::size_t count : {5U, 1U, 16U}) {
    std::vector<int> in_lowest_tenth(count);
    for (int draw = 0; draw < 20'000; ++draw) {
      lots.draw(random(), count);
      request_sample::lot least = request_sample::any_lot;
      for (std::size_t i = 0; i < count; ++i) {
        least = std::min(least, lots.of(i, count));
        in_lowest_tenth[i] += lots.of(i, count) < request_sample::any_lot / 10 ? 1 : 0;
      }
      if (draw < 10) CHECK(least == lots.least());
    }
    for (const int times : in_lowest_tenth) CHECK(std::abs(times - 2000) < 200);
  }
}

TEST_CASE("a long run keeps its longest silence and its latest pauses") {
  metrics::silence_log log;
  time_point now(1h);
  log.start(now);
  for (int i = 0; i < 5000; ++i) {
    const time_point sent = now;
    now += i == 7 ? 900ms : 20ms + 1ms * (i % 5);
    log.note_response(sent, now, true);
    // Answers go on in between.
    for (int step = 0; step < 100; ++step, now += 5ms) log.note_response(now, now, true);
  }
  const std::vector<metrics::silence> kept = log.take();
  REQUIRE(kept.size() == 256);
  CHECK(kept[0].length_s() > 0.89);
  for (std::size_t i = 2; i < kept.size(); ++i) CHECK(kept[i].from_s - kept[i - 1].from_s < 0.6);
}

TEST_CASE("the knee is marked only where the curve has one") {
  using curve = std::vector<metrics::load_point>;
  CHECK(metrics::knee_of(curve{{100, 10}, {200, 10}, {390, 10.2}, {410, 19}, {412, 39}}) == 2);
  CHECK(metrics::knee_of(curve{{100, 10}, {200, 11}, {400, 12}, {150, 900}}) == 2);
  // It is still flat, it was saturated from the start, and it is noise.
  CHECK_FALSE(metrics::knee_of(curve{{100, 10}, {200, 10}, {400, 11}, {800, 16}}));
  CHECK_FALSE(metrics::knee_of(curve{{400, 10}, {405, 20}, {402, 40}}));
  CHECK_FALSE(metrics::knee_of(curve{{400, 12}, {401, 10}, {399, 19}}));
  CHECK_FALSE(metrics::knee_of(curve{}));
}

}  // namespace cowrk::request_sample_test
