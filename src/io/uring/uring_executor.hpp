#pragma once

#include "io/executor.hpp"

namespace cowrk::io {

std::unique_ptr<executor> make_uring_executor(const executor_options& options);

/// Throws a setup_error that says why io_uring cannot be used here.
void probe_uring(executor_options options);

}  // namespace cowrk::io
