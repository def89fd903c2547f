#pragma once

#include <bitset>

namespace cowrk::wire {

/// Indexed by status. Zero stands for a reply that has none, as in raw TCP.
using status_set = std::bitset<1000>;

/// The statuses from `first` to `last`.
inline status_set statuses(unsigned first, unsigned last) {
  return ~status_set() >> (status_set().size() - 1 - (last - first)) << first;
}

}  // namespace cowrk::wire
