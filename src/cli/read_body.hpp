#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"

// The body that -b or --body-file gives.
namespace cowrk::cli {

/// Call it once the plan has its headers.
void read_body(const arguments& given, engine::plan& plan);

/// Whether that body is text with placeholders in it.
bool has_templated_body(const arguments& given, const engine::plan& plan);

}  // namespace cowrk::cli
