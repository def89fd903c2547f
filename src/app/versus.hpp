#pragma once

#include "app/context.hpp"
#include "app/exit_code.hpp"
#include "app/options.hpp"

namespace cowrk::app {

/// Loads the two builds in turns until it can tell whether the new one is slower, and reports that.
exit_code run_versus(const context& call, versus_options options);

}  // namespace cowrk::app
