#pragma once

#include "importers/flow/linker.hpp"

namespace cowrk::importers {

/// A test file whose steps are the recorded requests. Throws a setup_error if they are too many for a flow.
std::string format_flow(const recording& test, const linked_flow& flow);

}  // namespace cowrk::importers
