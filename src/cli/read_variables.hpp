#pragma once

#include "cli/arguments.hpp"

namespace cowrk::cli {

/// Sets `given.vars` from the test file's [vars] and from --var, which wins. The flag then lists them all, so
/// that a result records them.
void read_variables(arguments& given);

}  // namespace cowrk::cli
