#pragma once

#include "cli/read_run.hpp"

namespace cowrk::cli {

/// One variant for each combination of the values of --sweep. Throws a setup_error.
app::sweep_options read_sweep_options(const arguments& given, const app::cluster& peers,
                                      const scenarios::scenario_set& built_in);

}  // namespace cowrk::cli
