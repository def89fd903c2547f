#pragma once

#include "app/cluster.hpp"
#include "app/outputs.hpp"
#include "cli/arguments.hpp"

namespace cowrk::cli {

/// The outputs that the flags name. A process that does not lead writes only a request log of its own.
app::outputs open_outputs(const arguments& given, const app::cluster& peers = {},
                          bool owns_standard_output = true);

/// Runs `body`. If that throws before it has written the reports, they say why.
template <class Body>
auto reporting_failure(app::outputs& out, Body body) {
  try {
    return body();
  } catch (const std::exception& problem) {
    out.write_failure(problem.what());
    throw;
  }
}

}  // namespace cowrk::cli
