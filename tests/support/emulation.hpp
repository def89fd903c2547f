#pragma once

#include "system/subprocess.hpp"
#include "text/strings.hpp"

namespace cowrk::test {

/// scripts/test-toolchain says so when it runs the tests under qemu-user, which has no io_uring.
inline bool is_emulated() { return !environment("COWRK_EMULATED").empty(); }

}  // namespace cowrk::test
