#pragma once

#include <utility>

#include "metrics/run_result.hpp"

namespace cowrk::metrics {

/// One thread's transactions, or its own metrics.
class named_samples {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return whole_.size(); }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    const auto found = indexes_.find(name);
    return found != indexes_.end() ? std::optional(found->second) : std::nullopt;
  }
  std::size_t add(std::string_view name) {
    recent_.emplace_back().name = whole_.emplace_back().name = name;
    return indexes_[std::string(name)] = size() - 1;
  }

  void record(std::size_t index, std::uint64_t value) {
    for (step* each : {&whole_[index], &recent_[index]}) {
      each->latency.record(value);
      each->requests.sent = ++each->requests.responses;
    }
  }
  /// Notes the time of one that was cut short. Only the whole run's figures can tell whether it counts.
  void keep_part(std::size_t index, std::uint64_t microseconds, std::uint64_t weight = 1) {
    parts_[index].record(microseconds, weight);
  }

  /// For arrivals that belong to that transaction.
  void count(std::size_t index, outcome which, std::uint64_t weight) {
    for (step* each : {&whole_[index], &recent_[index]}) each->outcomes[which] += weight;
  }

  /// What has been recorded since the last call.
  std::vector<step> cut() {
    std::vector<step> gained;
    for (step& each : recent_) {
      if (each.latency.count() + each.outcomes.total() > 0)
        gained.push_back(std::exchange(each, {{}, each.name}));
    }
    return gained;
  }
  std::vector<step> take() { return std::move(whole_); }

  /// Adds to `merged`, which holds those of every thread, the parts that are well past the p99 in `whole`.
  void add_long_parts(std::vector<step>& merged, const std::vector<step>& whole) const {
    constexpr std::uint64_t margin_us = 1000;
    for (std::size_t i = 0; i < merged.size(); ++i) {
      const std::optional<std::size_t> own = find(merged[i].name);
      if (!own || !parts_.contains(*own) || whole[i].latency.count() == 0) continue;
      const std::uint64_t usual_us = whole[i].latency.percentile(99) + margin_us;
      for (const histogram::bucket& part : parts_.at(*own).buckets()) {
        if (part.value > usual_us) merged[i].latency.record(part.value, part.count);
      }
    }
  }

 private:
  std::map<std::string, std::size_t, std::less<>> indexes_;
  std::vector<step> whole_;
  std::vector<step> recent_;
  std::map<std::size_t, histogram> parts_;
};

}  // namespace cowrk::metrics
