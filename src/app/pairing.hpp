#pragma once

#include <cowrk/random.hpp>

#include "analysis/regression_limits.hpp"
#include "app/contender.hpp"

namespace cowrk::app {

/// The indices of the two builds, the one that goes first in front.
std::array<std::size_t, 2> random_order(random_source& random);

/// Treats the two builds of `versus` alike, and as closely in time as the load allows. Each step returns
/// false if a signal or the deadline cut it short, and throws a setup_error if a server fails.
class pairing {
 public:
  /// `spent` is the part of the time that the first start has taken.
  pairing(const context& call, versus_options options, random_source random, duration spent);

  /// Tries the load, to choose the slices' length, and whether to send them at once.
  bool calibrate();
  /// Restarts and warms up the servers, and adds pairs of slices to the round of each build for `length`.
  bool run_round(duration length);

  [[nodiscard]] analysis::load_traits traits() const;
  [[nodiscard]] duration usual_round() const { return round_; }
  /// What a round takes at least.
  [[nodiscard]] duration shortest_round() const { return warmup_ + round_; }
  /// With nothing yet of the rounds and the figures.
  [[nodiscard]] metrics::duel describe() const;
  [[nodiscard]] bool has_measured() const { return slice_pairs_ > 0; }
  [[nodiscard]] duration elapsed() const { return clock::now() - started_at_; }
  void release_servers();

  std::array<contender, 2>& builds() { return builds_; }

 private:
  using both_results = std::array<metrics::run_result, 2>;

  [[nodiscard]] bool restarts() const { return builds_[0].prepared.server != nullptr; }
  bool restart();
  std::optional<duration> next_slice();
  enum class purpose : std::uint8_t { trial, own_warmup, measurement };
  /// Without a length, each is a whole run of the plan.
  std::optional<both_results> run_pair(std::optional<duration> length, purpose use);
  bool measure_for(duration length);
  [[nodiscard]] bool one_works_at_rest() const;
  [[nodiscard]] double shortfall_of(const both_results& trial) const;

  random_source random_;
  duration most_;
  duration round_;
  duration warmup_;
  double rate_;
  bool has_own_shape_;
  bool may_load_at_once_;
  std::array<contender, 2> builds_;
  time_point started_at_;

  std::optional<duration> slice_;
  bool at_once_ = false;
  bool is_endless_ = false;
  bool pauses_ = false;
  std::uint64_t rounds_ = 0;
  duration longest_round_{};
  std::uint64_t slice_pairs_ = 0;
  std::uint64_t numbers_used_ = 0;
};

}  // namespace cowrk::app
