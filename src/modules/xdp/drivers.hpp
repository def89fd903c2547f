#pragma once

#include <linux/if_link.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "modules/xdp/device.hpp"

// Where the drivers of cards differ.
namespace cowrk::xdp {

/// The message for a card whose driver has refused an XDP program with that errno value.
std::string explain_refused_program(const device& card, int number);

/// The frames that a card had no room for. `own_counter` reads a line of `ethtool -S` by its name.
std::uint64_t frames_missed(std::string_view driver, const rtnl_link_stats64& counts,
                            const std::function<std::uint64_t(std::string_view)>& own_counter);

/// Adds up the readings of a counter that a reset of the card may take back to zero.
class rising_count {
 public:
  /// Returns the sum so far.
  std::uint64_t add(std::uint64_t reading) {
    // A card that is down can read as zero, and then come back with its old count.
    if (reading == 0) return sum_;
    sum_ += reading >= latest_ ? reading - latest_ : reading;
    latest_ = reading;
    return sum_;
  }

 private:
  std::uint64_t latest_ = 0;
  std::uint64_t sum_ = 0;
};

}  // namespace cowrk::xdp
