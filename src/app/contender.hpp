#pragma once

#include "app/job.hpp"

namespace cowrk::app {

/// One of the two builds of `versus`, which gets its load in slices.
class contender {
 public:
  contender(const context& call, versus_options::build build);

  struct slice_order {
    /// Empty for one whole run of the plan.
    std::optional<duration> length;
    /// Both builds get the same, and so the same requests.
    std::uint64_t seed = 0;
    std::uint64_t numbers_before = 0;
    time_point deadline = never;
    /// Whether only the length ends it, and not -n.
    bool lasts = false;
  };

  /// Nothing if a signal or the deadline cut it short. Throws a setup_error if it failed.
  std::optional<metrics::run_result> run_slice(const slice_order& order, duet::part* in_duet = nullptr);
  /// For streams that do not end: a slice no longer waits for them.
  void stop_draining() { prepared.plan.drain = {}; }

  /// What its server has used between its slices, and how long those gaps were.
  struct rest {
    double cpu_s = 0;
    double length_s = 0;
  };
  [[nodiscard]] const rest& rested() const { return rested_; }
  /// From now on, its server is paused between its slices.
  void pause_at_rest();
  /// Adds the gap since the last slice to `rested`.
  void end_rest();

  /// Adds a slice to the round, and then the round to the total.
  void count(metrics::run_result slice);
  void end_round();
  void drop_round() { round_ = {}; }
  [[nodiscard]] const metrics::run_result& round() const { return round_; }
  /// How far the ended rounds have come through the targets and the rows that are taken in order, up to one.
  [[nodiscard]] double share_of_lists_sent() const;

  /// All that has been counted, reviewed and masked as the result of one run.
  [[nodiscard]] metrics::run_result take_total(const std::string& failure);

  std::string name;
  job prepared;

 private:
  const context* call_;
  /// The load's own length, if it has a shape.
  std::optional<duration> whole_length_;
  std::optional<std::uint64_t> whole_count_;
  rest rested_;
  stopwatch resting_;
  bool pauses_ = false;
  metrics::run_result round_;
  metrics::run_result total_;
  std::uint64_t slices_ = 0;
  /// How many slices have had each.
  std::map<std::string, std::uint64_t> warnings_;
};

}  // namespace cowrk::app
