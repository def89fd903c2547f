#pragma once

#include "app/cluster.hpp"
#include "app/outputs.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

/// The outputs that the flags name. A process that does not lead writes only a request log of its own.
app::outputs open_outputs(const arguments& given, const app::cluster& peers = {},
                          bool owns_standard_output = true);

}  // namespace cowrk::cli
