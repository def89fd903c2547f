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
  /// At the end: whether it is well past the p99 that the first such question found.
  bool is_unusually_long(std::size_t index, std::uint64_t microseconds) {
    constexpr std::uint64_t margin_us = 1000;
    const histogram& samples = whole_[index].latency;
    if (samples.count() > 0 && !usual_us_.contains(index))
      usual_us_[index] = samples.percentile(99) + margin_us;
    return samples.count() > 0 && microseconds > usual_us_[index];
  }

  /// What has been recorded since the last call.
  std::vector<step> cut() {
    std::vector<step> gained;
    for (step& each : recent_) {
      if (each.latency.count() > 0) gained.push_back(std::exchange(each, {{}, each.name}));
    }
    return gained;
  }
  std::vector<step> take() { return std::move(whole_); }

 private:
  std::map<std::string, std::size_t, std::less<>> indexes_;
  std::vector<step> whole_;
  std::vector<step> recent_;
  std::map<std::size_t, std::uint64_t> usual_us_;
};

}  // namespace cowrk::metrics
