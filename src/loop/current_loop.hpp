#pragma once

#include "io/executor.hpp"

namespace cowrk::detail {

/// Throws a setup_error outside any loop.
inline io::executor& current_loop() {
  if (io::executor::current() == nullptr)
    fail("this can only be awaited in event_loop::run, or in a scenario");
  return *io::executor::current();
}

}  // namespace cowrk::detail
