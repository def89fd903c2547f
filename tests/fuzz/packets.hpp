#pragma once

#include <string_view>

namespace cowrk::test {

/// Plays the input to the xdp executor's TCP: as a frame, and as a series of segments and of calls.
void fuzz_packets(std::string_view input);

}  // namespace cowrk::test
