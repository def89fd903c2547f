#pragma once

#include "metrics/sampled_request.hpp"

namespace cowrk::metrics {

/// A fair sample of a run's requests, and at the same time one of its slowest 10%, its slowest 1% and every
/// share between, although nobody knows in advance where those begin.
///
/// Each request draws a random `lot`. It is kept while its lot is among the `depth` lowest of the requests
/// that are at least as slow. That is Cohen's all-distances sketch, cut off at the slowest 1% so that it
/// stays at about 720 requests. Two samples merge into just what one thread would have kept.
class request_sample {
 public:
  using lot = std::uint64_t;

  static constexpr std::size_t depth = 128;
  static constexpr lot any_lot = UINT64_MAX;

  struct entry {
    std::uint64_t latency_us;
    lot drawn;
    /// Of the requests that are at least this slow, the sample has all that drew less than this.
    lot bar;
    std::uint32_t slot;

    /// How many requests it stands for. It is zero for one that is kept only because it sets the bar.
    [[nodiscard]] double weight() const {
      return drawn < bar ? static_cast<double>(any_lot) / static_cast<double>(bar) : 0;
    }
  };

  /// How many requests it is a sample of.
  std::uint64_t population = 0;

  /// No request with a higher lot is kept, however slow it is.
  [[nodiscard]] lot highest_lot() const noexcept { return highest_; }
  /// For a sample that will be merged into one with that highest lot.
  void limit_lots(lot highest) noexcept;
  /// The same as `highest_lot` for one latency. It is quick, and may be too high.
  [[nodiscard]] lot rough_bar(std::uint64_t latency_us) const noexcept {
    return latency_us > ordinary_us_ ? highest_ : ordinary_bar_;
  }
  [[nodiscard]] bool takes(lot drawn, std::uint64_t latency_us) const noexcept {
    return drawn < rough_bar(latency_us) && drawn < bar_at(latency_us);
  }
  void add(lot drawn, sampled_request request);
  void merge(const request_sample& other);

  /// Drops what later requests have pushed out. Call it before `entries`.
  void prune();
  /// Slowest first.
  [[nodiscard]] const std::vector<entry>& entries() const noexcept { return entries_; }
  [[nodiscard]] const sampled_request& at(const entry& kept) const noexcept { return slots_[kept.slot]; }
  /// `change` must leave the latency as it is.
  template <class Change>
  void for_each(Change change) {
    for (const entry& each : entries_) change(slots_[each.slot]);
  }

 private:
  [[nodiscard]] lot bar_at(std::uint64_t latency_us) const noexcept;
  void set_bars();

  lot highest_ = any_lot;
  /// Nine in ten requests are at most this slow.
  std::uint64_t ordinary_us_ = 0;
  lot ordinary_bar_ = any_lot;
  /// The first `pruned_` are in order, and have their bars.
  std::vector<entry> entries_;
  std::size_t pruned_ = 0;
  std::vector<sampled_request> slots_;
  std::vector<std::uint32_t> free_slots_;
};

}  // namespace cowrk::metrics
