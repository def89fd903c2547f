#pragma once

#include <algorithm>
#include <cstdint>

namespace cowrk::engine {

/// One shard's or thread's part of anything that is numbered. Of every `period` numbers it has `members`:
/// offset, offset + stride, and so on. Connections, requests, arrivals and data rows are all split this way,
/// so they never collide.
struct partition {
  std::uint64_t offset = 0;
  std::uint64_t stride = 1;
  std::uint64_t members = 1;
  std::uint64_t period = stride;

  [[nodiscard]] std::uint64_t at(std::uint64_t nth) const {
    if (members == 1) return offset + nth * period;
    return offset + nth / members * period + nth % members * stride;
  }
  /// How many of the numbers below `total` are in this partition.
  [[nodiscard]] std::uint64_t share_of(std::uint64_t total) const {
    const std::uint64_t rest = total % period;
    return total / period * members +
           (rest > offset ? std::min(members, (rest - offset - 1) / stride + 1) : 0);
  }
  /// The partition of thread `index`, when a shard's numbers go to its connections in turn, and those to its
  /// threads. A thread that has more connections thus gets more of the load.
  [[nodiscard]] partition split(std::uint64_t index, std::uint64_t threads, std::uint64_t connections) const {
    if (connections % threads == 0) return {at(index), stride * threads};
    return {at(index), stride * threads, partition{index, threads}.share_of(connections),
            stride * connections};
  }
};

}  // namespace cowrk::engine
