#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cowrk {

/// The path of a program, searched for as the shell would.
std::optional<std::string> find_program(const std::string& name);

/// Runs a program without a shell. Returns whether it succeeded.
/// What it prints goes to `output` if that is given, and otherwise to standard error.
bool run_subprocess(const std::vector<std::string>& words, std::string* output = nullptr);

/// The variable's value, or nothing if it is unset.
std::string environment(const char* name);

}  // namespace cowrk
