#pragma once

#include "io/executor.hpp"
#include "io/readiness/poller.hpp"

namespace cowrk::io {

/// An executor that makes the system calls itself, and waits in `source` when one would block.
std::unique_ptr<executor> make_readiness_executor(const executor_options& options,
                                                  std::unique_ptr<poller> source);

}  // namespace cowrk::io
