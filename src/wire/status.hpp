#pragma once

#include <bitset>

namespace cowrk::wire {

/// Indexed by status. Zero stands for a reply that has none, as in raw TCP.
using status_set = std::bitset<1000>;

/// The statuses from `first` to `last`.
inline status_set statuses(unsigned first, unsigned last) {
  return ~status_set() >> (status_set().size() - 1 - (last - first)) << first;
}

/// Whether a client that follows redirects follows this one.
constexpr bool is_redirect(unsigned status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

}  // namespace cowrk::wire
