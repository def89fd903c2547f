#pragma once

#include "app/outputs.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

/// The outputs that the flags name. If `active` is false, nothing is checked or written.
app::outputs open_outputs(const arguments& given, bool active);

}  // namespace cowrk::cli
