#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace cowrk::metrics {

/// Counts whole numbers to three significant digits, in HdrHistogram's bucket layout and at most 224 KiB.
/// The count, minimum, maximum and mean are exact.
class histogram {
 public:
  static constexpr std::size_t row_size = 1024;
  static constexpr std::size_t row_count = 28;
  /// 38 hours in microseconds. Larger values count as this one.
  static constexpr std::uint64_t highest_value = (std::uint64_t{row_size} << (row_count - 1)) - 1;

  struct bucket {
    /// The highest value that the bucket stands for, within the recorded range.
    std::uint64_t value;
    std::uint64_t count;
    std::size_t index;

    bool operator==(const bucket&) const = default;
  };

  [[gnu::always_inline]] void record(std::uint64_t value, std::uint64_t count = 1) {
    value = std::min(value, highest_value);
    const std::size_t index = index_of(value);
    std::vector<std::uint64_t>& row = rows_[index / row_size];
    if (row.empty()) [[unlikely]]
      row.resize(row_size);
    row[index % row_size] += count;
    count_ += count;
    sum_ += static_cast<double>(value) * static_cast<double>(count);
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  void merge(const histogram& other);
  /// Keeps its memory.
  void clear();
  /// Puts back the exact figures that the encoded form lacks. Returns false if they contradict the buckets.
  bool restore_exact(std::uint64_t min, std::uint64_t max, double sum);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t min() const { return count_ > 0 ? min_ : 0; }
  [[nodiscard]] std::uint64_t max() const { return max_; }
  [[nodiscard]] double sum() const { return sum_; }
  [[nodiscard]] double mean() const { return count_ > 0 ? sum_ / static_cast<double>(count_) : 0; }
  [[nodiscard]] double stdev() const;
  /// The share of samples within one deviation of the mean.
  [[nodiscard]] double share_within_stdev() const;
  /// The smallest bucket value that at least `percent` of the samples do not exceed.
  [[nodiscard]] std::uint64_t percentile(double percent) const;
  /// The buckets that hold samples, in ascending order.
  [[nodiscard]] std::vector<bucket> buckets() const;

  /// wrk's view: each sample n of at least twice `expected` adds n-e, n-2e, ... while they exceed it.
  [[nodiscard]] histogram with_wrk_correction(std::uint64_t expected) const;

  static constexpr std::size_t index_of(std::uint64_t value) {
    const auto shift = static_cast<std::size_t>(std::bit_width(value | (2 * row_size - 1))) - 11;
    return shift * row_size + (value >> shift);
  }
  static constexpr std::uint64_t lowest_in(std::size_t index) {
    const std::size_t shift = index < row_size ? 0 : index / row_size - 1;
    return (index - shift * row_size) << shift;
  }
  static constexpr std::uint64_t highest_in(std::size_t index) { return lowest_in(index + 1) - 1; }

 private:
  [[nodiscard]] double middle_of(const bucket& entry) const;

  std::uint64_t count_ = 0;
  double sum_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
  // A row is a power of two of the range, and is allocated when it first gets a sample.
  std::array<std::vector<std::uint64_t>, row_count> rows_;
};

}  // namespace cowrk::metrics
