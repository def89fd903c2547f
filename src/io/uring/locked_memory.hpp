#pragma once

#include <cstddef>

#include "io/options.hpp"

namespace cowrk::io {

/// Shrinks the rings in `options` until that many threads can each have one within `ulimit -l`.
/// Throws a setup_error if even the smallest do not fit.
void fit_locked_memory(executor_options& options, std::size_t threads);

}  // namespace cowrk::io
