#pragma once

#include <cstdint>

#include "modules/xdp/device.hpp"
#include "modules/xdp/device_tree.hpp"

// The kernel's table of interfaces.
namespace cowrk::xdp {

/// An interface that is gone reads as down.
device_tree read_device_tree(unsigned index);

/// The frames that the card had no room for before any program saw them.
std::uint64_t frames_missed_by(const device& card);

}  // namespace cowrk::xdp
