#pragma once

#include <cowrk/random.hpp>

#include "core/clock.hpp"

namespace cowrk::sim {

struct dice {
  random_source random;

  bool one_in(std::uint64_t count) { return random() % count == 0; }
  std::uint64_t from(std::uint64_t lowest, std::uint64_t highest) {
    return lowest + random() % (highest - lowest + 1);
  }
  duration from(duration shortest, duration longest) {
    return duration(random.between(shortest.count(), longest.count()));
  }
  /// Most faults are off in any one trial, so that those that are on have room to meet.
  double sometimes(double most) { return one_in(3) ? random.fraction() * most : 0; }
};

}  // namespace cowrk::sim
