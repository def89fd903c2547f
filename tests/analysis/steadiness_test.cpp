#include <cowrk/random.hpp>

#include <cmath>
#include <functional>
#include <set>

#include "analysis/rate_search.hpp"
#include "analysis/steadiness.hpp"
#include "support/catch.hpp"
#include "support/outcomes.hpp"

namespace cowrk::steadiness_test {

using enum analysis::steadiness;

struct times {
  double first_token_s;
  double end_s;
};

/// Gives the times of the request with that number, which arrives then.
using server = std::function<times(int number, double due_s)>;

struct probe {
  double rate;
  double length_s;
  bool poisson = false;
  bool has_tokens = false;
  std::uint64_t seed = 1;

  [[nodiscard]] metrics::run_result against(const server& serve) const {
    constexpr std::size_t count = 24;
    const double width_s = length_s / count;
    const auto slot = [&](double at_s) { return static_cast<std::size_t>(at_s / width_s); };
    const auto since_us = [](double from_s, double to_s) {
      return static_cast<std::uint64_t>((to_s - from_s) * 1e6);
    };
    metrics::run_result result;
    result.duration_s = length_s;
    std::vector<metrics::interval> spans(count);
    std::vector<metrics::tally> ended(count);
    random_source random(seed, {1});
    for (double due = 0; due < length_s - 1e-9;
         due += (poisson ? -std::log(1 - random.fraction()) : 1) / rate) {
      const times took = serve(static_cast<int>(result.due++), due);
      test::add_arrivals(result, took.end_s < length_s ? metrics::outcome::good : metrics::outcome::undecided,
                         1);
      if (took.end_s < length_s) ended.at(slot(took.end_s)).latency.record(since_us(due, took.end_s));
      if (has_tokens && took.first_token_s < length_s)
        ended.at(slot(took.first_token_s)).ttft.record(since_us(due, took.first_token_s));
      for (std::size_t i = slot(due); i <= std::min(slot(took.end_s), count - 1); ++i) {
        const double start_s = static_cast<double>(i) * width_s;
        spans[i].active_user_s += std::min(took.end_s, start_s + width_s) - std::max(due, start_s);
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      spans[i].end_s = static_cast<double>(i + 1) * width_s;
      spans[i].length_s = width_s;
      spans[i].responses = ended[i].latency.count();
      spans[i].latency = metrics::packed_histogram(ended[i].latency);
      spans[i].ttft = metrics::packed_histogram(ended[i].ttft);
      result.latency.merge(ended[i].latency);
      result.ttft.merge(ended[i].ttft);
    }
    result.uncorrected_latency = result.latency;
    result.intervals = metrics::timeline(width_s, spans);
    return result;
  }

  [[nodiscard]] analysis::steadiness state(const server& serve) const {
    return analysis::steadiness_of(against(serve), poisson);
  }
};

/// It serves so many at a time, in the order that they came.
server with_slots(std::size_t slots, const std::function<double()>& service_s) {
  const std::vector<double> idle(slots);
  return [service_s, free_at = std::multiset<double>(idle.begin(), idle.end())](int /*number*/,
                                                                                double due_s) mutable {
    const double start_s = std::max(free_at.extract(free_at.begin()).value(), due_s);
    return times{start_s + 0.005, *free_at.insert(start_s + service_s())};
  };
}

TEST_CASE("a probe fails if a queue is still growing at its end, and passes just below that") {
  const auto [slots, service_s, length_s] =
      GENERATE(table<std::size_t, double, double>({{1, 0.01, 1}, {10, 0.5, 3}, {4, 1, 10}, {64, 5, 20}}));
  const double share = GENERATE(0.5, 0.99, 1.05, 1.3);
  INFO(slots << " slots, at " << share);
  const probe run{share * static_cast<double>(slots) / service_s, length_s, false, GENERATE(false, true)};
  const metrics::run_result result = run.against(with_slots(slots, [each_s = service_s] { return each_s; }));
  CHECK(analysis::steadiness_of(result, false) == (share < 1 ? steady : queue_grows));
  CHECK(analysis::judge_probe(run.rate, result, 5000).failure.empty() == (share < 1));
}

TEST_CASE("a queue is seen however many requests skip it") {
  const int of_eight = GENERATE(1, 4, 7);
  const double share = GENERATE(0.9, 1.3);
  const server queue = with_slots(1, [] { return 0.01; });
  const probe run{share * 100 * 8 / (8 - of_eight), 1};
  const metrics::run_result result = run.against([&](int number, double due_s) {
    return number % 8 < of_eight ? times{0, due_s + 0.001} : queue(number, due_s);
  });
  CHECK(analysis::steadiness_of(result, false) == (share < 1 ? steady : queue_grows));
  CHECK(analysis::judge_probe(run.rate, result, 5000).failure.empty() == (share < 1));
}

TEST_CASE("a queue that begins late is seen") {
  const auto [from_s, service_s] = GENERATE(table<double, double>({{6, 0.011}, {8, 0.011}, {8.5, 0.012}}));
  double free_at = 0;
  CHECK(probe{99, 10}.state([&, late_s = from_s, slow_s = service_s](int /*number*/, double due_s) {
    return times{0, free_at = std::max(free_at, due_s) + (due_s < late_s ? 0.01 : slow_s)};
  }) == queue_grows);
}

TEST_CASE("a queue that nothing leaves is seen by its count") {
  CHECK(probe{100, 2}.state([](int number, double due_s) {
    return times{0, due_s + (number % 20 == 0 ? 60 : 0.1)};
  }) == queue_grows);
}

TEST_CASE("slow answers, a stall and a slow start are no growing queue") {
  const double slow_s = GENERATE(0.3, 1.2);
  CHECK(probe{1000, 2}.state([&](int number, double due_s) {
    return times{0, due_s + (number % 3 == 0 ? slow_s : 0.001)};
  }) == steady);
  CHECK(probe{1000, 2}.state([&](int /*number*/, double due_s) { return times{0, due_s + slow_s}; }) ==
        steady);
  for (int tenth = 0; tenth < 19; ++tenth) {
    const double from_s = tenth / 10.0;
    CHECK(probe{1000, 2}.state([&](int /*number*/, double due_s) {
      return times{0, std::max(due_s, due_s >= from_s ? from_s + 0.15 : 0) + 0.001};
    }) == steady);
  }
}

TEST_CASE("a probe that is hardly longer than an answer shows no steady server, and does not blame it") {
  const metrics::probe judged = analysis::judge_probe(
      100, probe{100, 2}.against([](int /*number*/, double due_s) { return times{0, due_s + 1.79}; }), 5000);
  CHECK(judged.failure == "not steady within -d");
  CHECK(judged.limited_by == "unknown");
}

TEST_CASE("chance seldom looks like a growing queue, and seldom hides one") {
  const bool poisson = GENERATE(false, true);
  const double share = GENERATE(0.6, 1.2);
  int grown = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    random_source random(seed);
    const probe run{share * 32 / 2, 30, poisson, true, seed};
    grown += run.state(with_slots(32, [&] { return 0.5 + 3 * random.fraction(); })) == queue_grows ? 1 : 0;
  }
  INFO(poisson << ", at " << share << ": " << grown);
  CHECK((share < 1 ? grown <= 1 : grown >= 90));
}

}  // namespace cowrk::steadiness_test
