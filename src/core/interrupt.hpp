#pragma once

#include <atomic>

namespace cowrk {

/// Set by the programs' handlers for SIGINT and SIGTERM. Runs and servers end when they see it.
inline std::atomic<bool> interrupted = false;

}  // namespace cowrk
