#pragma once

#include <string>

#include "workloads/scenario/scenario_workload.hpp"

namespace cowrk::scenarios {

enum class script_kind : std::uint8_t { lua, source, built };

/// By its name, or for a built scenario by its first bytes.
script_kind kind_of_script(const std::string& path);

/// Loads a built scenario, or a source file that is first compiled into the user's cache.
/// The compiler's messages go to standard error as they are. Throws a setup_error.
scenario_set load_scenarios(const std::string& path);

}  // namespace cowrk::scenarios
