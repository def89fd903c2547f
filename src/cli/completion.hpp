#pragma once

#include "cli/arguments.hpp"

// Completion scripts. `family` is a program and then its subcommands.
namespace cowrk::cli {

std::string bash_completion(const std::vector<const command*>& family);
std::string zsh_completion(const std::vector<const command*>& family);
std::string fish_completion(const std::vector<const command*>& family);

}  // namespace cowrk::cli
