#pragma once

#include <span>

#include "app/exit_code.hpp"

namespace cowrk::app {

/// For a script that ends the process with `code` after these runs. Any code but zero becomes their failure,
/// and zero cannot hide one. Returns the code to exit with.
inline int note_script_exit(std::span<metrics::run_result> runs, int code) {
  if (code == exit_success) return exit_code_for(runs);
  runs.back().failure = "the script exited with " + std::to_string(code);
  return code;
}

}  // namespace cowrk::app
