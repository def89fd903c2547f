#pragma once

#include "app/cluster.hpp"
#include "app/outputs.hpp"

namespace cowrk::app {

/// What every run of one command has in common.
struct context {
  cluster& peers;
  outputs& out;
  /// For the result file, with secrets masked.
  std::vector<std::string> command_line;
  bool shows_progress = false;
};

}  // namespace cowrk::app
