#pragma once

#include "app/context.hpp"
#include "app/exit_code.hpp"
#include "app/options.hpp"

namespace cowrk::app {

/// Finds the highest rate that passes the checks, starting from the plan's rate if it has one.
/// Throws a setup_error.
exit_code run_search(const context& call, run_options options);

}  // namespace cowrk::app
