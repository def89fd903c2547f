#pragma once

#include "app/context.hpp"
#include "app/exit_code.hpp"
#include "app/options.hpp"

namespace cowrk::app {

/// Runs every variant, round by round. Throws a setup_error.
exit_code run_sweep(const context& call, sweep_options options);

}  // namespace cowrk::app
