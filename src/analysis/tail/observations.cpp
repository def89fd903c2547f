#include "analysis/tail/observations.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cowrk::analysis {

observations::observations(const metrics::tail_evidence& evidence) : slowest_(evidence.slowest.sorted()) {
  const metrics::request_sample& sample = evidence.sample;
  all.reserve(sample.entries().size() + metrics::slowest_requests::most);
  for (const metrics::request_sample::entry& each : sample.entries()) {
    all.push_back({&sample.at(each), each.weight()});
    total_weight += each.weight();
  }
  if (all.empty()) return;
  add_tail(sample, 0.01, false);
  // In a shorter run they are much the same as the slowest 1%.
  if (sample.population > 200 * slowest_.size() && !slowest_.empty()) add_slowest(sample);
  add_tail(sample, 0.1, false);
}

void observations::add_tail_of_the_rest(const metrics::request_sample& sample) {
  const auto was_caught = [&](observed index) { return all[index].was_caught; };
  if (!tails.empty() && tails.back().share_that(was_caught) > 0.5) add_tail(sample, 0.1, true);
}

void observations::add_tail(const metrics::request_sample& sample, double share, bool is_of_the_rest) {
  constexpr double fewest = 5;
  const std::vector<metrics::request_sample::entry>& entries = sample.entries();
  const auto weight_of = [&](observed index) {
    return is_of_the_rest && all[index].was_caught ? 0 : all[index].weight;
  };
  auto population = static_cast<double>(sample.population);
  for (observed i = 0; i < entries.size(); ++i) population -= all[i].weight - weight_of(i);
  const double wanted = share * population;
  if (wanted < fewest) return;
  tail made{
      .title = fmt::format("the slowest {:.0f}%{}", 100 * share, is_of_the_rest ? " outside the pauses" : ""),
      .share_of_run = wanted / static_cast<double>(sample.population)};
  observed end = 0;
  for (double left = wanted; left > 1e-9 * wanted && end < entries.size();) {
    // Requests that tie share what room is left.
    const observed first = end;
    double tied = 0;
    made.from_us = entries[first].latency_us;
    for (; end < entries.size() && entries[end].latency_us == made.from_us; ++end) tied += weight_of(end);
    for (observed i = first; i < end && tied > 0; ++i)
      made.members.push_back({i, weight_of(i) * std::min(left / tied, 1.0) / wanted});
    left -= tied;
  }
  finish(std::move(made), sample);
}

void observations::add_slowest(const metrics::request_sample& sample) {
  const auto count = static_cast<double>(slowest_.size());
  tail made{.title = fmt::format("the {:.0f} slowest", count),
            .share_of_run = count / static_cast<double>(sample.population),
            .from_us = UINT64_MAX};
  for (const metrics::sampled_request& each : slowest_) {
    made.from_us = std::min(made.from_us, each.latency_us);
    made.slow.push_back(static_cast<observed>(all.size()));
    made.members.push_back({made.slow.back(), 1 / count});
    all.push_back({&each});
  }
  finish(std::move(made), sample);
}

void observations::finish(tail made, const metrics::request_sample& sample) {
  const std::vector<metrics::request_sample::entry>& entries = sample.entries();
  // If many requests take about the same time, trifles decide which are just within the tail.
  const auto is_nearly_slow = [&](const metrics::request_sample::entry& each) {
    return 10 * each.latency_us >= 9 * made.from_us;
  };
  const auto end =
      static_cast<observed>(std::ranges::partition_point(entries, is_nearly_slow) - entries.begin());
  double nearly_slow = 0;
  for (observed i = 0; i < end; ++i) nearly_slow += all[i].weight;
  // The list of the slowest is the better evidence only if it holds much of those.
  if (nearly_slow > 4 * static_cast<double>(made.slow.size())) {
    made.slow.clear();
    for (observed i = 0; i < end; ++i) {
      if (entries[i].drawn < entries[end - 1].bar) made.slow.push_back(i);
    }
  }
  for (observed i = end; i < entries.size(); ++i) {
    if (entries[i].drawn < entries.back().bar) made.usual.push_back(i);
  }
  std::ranges::sort(made.slow, {}, [&](observed index) { return request(index).end_s(); });
  tails.push_back(std::move(made));
}

}  // namespace cowrk::analysis
