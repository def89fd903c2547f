#pragma once

#include "app/context.hpp"
#include "app/options.hpp"

namespace cowrk::app {

/// One run: prints its report and writes its files. Throws a setup_error, also if the run or a write failed.
metrics::run_result run_once(const context& call, run_options options);

}  // namespace cowrk::app
