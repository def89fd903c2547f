#pragma once

#include <vector>

#include <cowrk/random.hpp>

#include "engine/plan.hpp"

// When requests are due. Times here are seconds from the start of the warm-up; no clock is read.
namespace cowrk::engine {

/// The offered rate over time.
class schedule {
 public:
  explicit schedule(const plan& run);

  /// How many arrivals are expected before `time`.
  [[nodiscard]] double arrivals_before(double time) const;
  /// The inverse: when the expected count reaches `position`. Infinite if it never does.
  [[nodiscard]] double time_of(double position) const;

 private:
  struct ramp {
    double start;
    double length;
    double rate;
    double slope;
    double arrivals_at_start;

    [[nodiscard]] double arrivals_within(double elapsed) const {
      return elapsed * (rate + slope * elapsed / 2);
    }
  };

  void append(double length, double from, double to);

  std::vector<ramp> ramps_;
  double total_ = 0;
  /// If these are given, there are no ramps.
  std::shared_ptr<const std::vector<double>> times_;
};

/// One partition's arrivals, in order. A backlog of any size is only this cursor falling behind.
class arrival_cursor {
 public:
  arrival_cursor(const schedule& rates, partition part, bool poisson, std::uint64_t seed);

  [[nodiscard]] double time() const { return time_; }
  /// How many arrivals the cursor has passed.
  [[nodiscard]] std::uint64_t index() const { return index_; }

  void advance();
  /// Passes every arrival before `time`, but stops when `index()` reaches `index_limit`.
  void advance_to(double time, std::uint64_t index_limit = UINT64_MAX);

 private:
  void move_by(double gaps);

  const schedule* rates_;
  partition part_;
  double mean_gap_;
  bool poisson_;
  random_source random_;
  double position_ = 0;
  double time_ = 0;
  std::uint64_t index_ = 0;
};

}  // namespace cowrk::engine
