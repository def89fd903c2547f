#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <variant>

#include "metrics/run_result.hpp"

// The table of metrics, which drives merging and the result file. Its entries are figures too.
// A new metric is a member of `run_result` or `tally`, and one line in table.cpp.
namespace cowrk::metrics {

/// A counter (std::uint64_t), a gauge (double) or a histogram.
struct metric {
  enum trait : std::uint8_t {
    /// Merging keeps the larger number. Otherwise it adds them.
    maximum = 1,
    /// The result file holds it even when it is zero. Only for what format 1's first release wrote so.
    always_written = 2,
    /// --check accepts its `name()`; for a histogram, followed by ".p99", ".mean" and so on.
    checked = 4,
    /// `compare` shows it, unless it is zero on both sides. Lower is better.
    compared = 8,
    /// The CSV file of a sweep has columns for it, after the fixed ones.
    exported = 16,
    /// With `compared`: --max-regression applies to it.
    gated = 32,
    /// Only runs that read streams have it, and only their CSV files have columns for it.
    of_streams = 64,
    /// It is a fraction, which people read and write as a percentage.
    percentage = 128,
  };

  /// Its place in the result file: "key" or "group.key". It ends in "_us" or "_s" if it is a time, and in
  /// "_bytes" if it is a size.
  std::string_view path;
  /// A member of `tally` or of its counts is also kept for each step and target.
  std::variant<std::uint64_t request_counts::*, std::uint64_t error_counts::*, std::uint64_t tally::*,
               double tally::*, histogram tally::*, std::uint64_t run_result::*, double run_result::*,
               histogram run_result::*, std::uint64_t server_use::*, double server_use::*>
      member;
  unsigned traits = 0;

  [[nodiscard]] bool has(trait wanted) const { return (traits & wanted) != 0; }
  /// False if it belongs to an executor or a protocol that the run did not use, or if nothing stated or
  /// measured it.
  [[nodiscard]] bool is_measured_in(const run_result& run) const;
  /// Whether the result file of that run holds it even when it is zero.
  [[nodiscard]] bool is_always_in(const run_result& run) const;
  /// Empty if the path has no group.
  [[nodiscard]] std::string_view group() const;
  [[nodiscard]] std::string_view key() const;
  /// The path without its unit.
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool is_time() const { return name() != path && !is_size(); }
  [[nodiscard]] bool is_size() const { return path.ends_with("_bytes"); }
  [[nodiscard]] bool is_histogram() const;

  /// Calls `use` with its value in `record`, a tally or a run. Does nothing if only a run has it.
  template <class Record, class Use>
  void visit(Record& record, Use use) const {
    std::visit(
        [&]<class Value, class Owner>(Value Owner::* pointer) {
          if constexpr (std::is_same_v<Owner, request_counts>) {
            use(record.requests.*pointer);
          } else if constexpr (std::is_same_v<Owner, error_counts>) {
            use(record.errors.*pointer);
          } else if constexpr (std::is_same_v<Owner, server_use>) {
            if constexpr (std::is_base_of_v<run_result, Record>) use(record.server.*pointer);
          } else if constexpr (std::is_base_of_v<Owner, Record>) {
            use(record.*pointer);
          }
        },
        member);
  }

  /// Merges its value in `from` into `into`, if it is declared in `Owner` itself.
  template <class Owner>
  void merge(Owner& into, const Owner& from) const {
    std::visit(
        [&]<class Value, class Declarer>(Value Declarer::* pointer) {
          if constexpr (std::is_same_v<Declarer, Owner>) merge_value(into.*pointer, from.*pointer);
        },
        member);
  }

 private:
  template <class Number>
  void merge_value(Number& into, Number from) const {
    into = has(maximum) ? std::max(into, from) : into + from;
  }
  static void merge_value(histogram& into, const histogram& from) { into.merge(from); }
};

using metric_table = std::span<const metric>;

/// In the order of the result file.
metric_table all_metrics();

/// The metric that "p99" or "mean" refers to when no other is named.
const metric& latency_metric();

}  // namespace cowrk::metrics
