#pragma once

#include "core/errors.hpp"
#include "workloads/flow/definition.hpp"

namespace cowrk::flows {

/// Calls `work`. A setup_error from it gets the file, the line and the key in front.
template <class Work>
void at_key(const flow_file& file, const step_definition& step, std::string_view key, Work work) {
  try {
    work();
  } catch (const setup_error& problem) {
    fail("{}:{}: {}: {}", file.path, step.line_of(key), key, problem.what());
  }
}

}  // namespace cowrk::flows
