#pragma once

#include "cli/arguments.hpp"

// The prose of each command's short help and man page.
namespace cowrk::cli {

guide load_guide();
guide versus_guide();
guide compare_guide();
guide report_guide();
guide merge_guide();
guide import_guide();
guide serve_guide();

}  // namespace cowrk::cli
