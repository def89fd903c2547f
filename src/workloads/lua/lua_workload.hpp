#pragma once

#include "engine/workload.hpp"

namespace cowrk::lua {

/// Runs a script written for wrk or wrk2. `args` are the URL and the words after it.
std::unique_ptr<engine::workload> make_lua_workload(const std::string& path, const std::string& encoding,
                                                    std::vector<std::string> args);

}  // namespace cowrk::lua
