#pragma once

#include "cli/arguments.hpp"

namespace cowrk::cli {

/// The flags that print help, the version, the man page or a completion script.
flag_group manual_flags();

/// Prints what one of those flags asks for. Returns true if nothing more is to be done.
bool answer_manual_flags(const command& syntax, const arguments& given);

}  // namespace cowrk::cli
