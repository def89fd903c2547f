#pragma once

#include <cstdint>
#include <string>

namespace cowrk::sim::tcp {

/// Runs a few connections of the xdp executor's TCP over a network that loses, delays, repeats and damages
/// frames, with sequence numbers that wrap. Returns what went wrong, or nothing.
std::string run_trial(std::uint64_t seed, bool verbose);

}  // namespace cowrk::sim::tcp
