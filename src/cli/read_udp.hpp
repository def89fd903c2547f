#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"

namespace cowrk::cli {

/// For a udp:// URL: refuses the values with which a request could not be one datagram.
void require_datagrams(const arguments& given, const engine::plan& plan);

}  // namespace cowrk::cli
