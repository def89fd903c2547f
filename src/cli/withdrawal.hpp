#pragma once

#include "app/cluster.hpp"
#include "cli/arguments.hpp"

// Finds the outputs of an earlier run that a command names, even if the command is refused, and fails them.
namespace cowrk::cli {

/// Returns their paths, each with what it held.
named_files withdraw_outputs(const arguments& given);

/// Parses the words. If they are refused, it first withdraws the outputs that they seem to name.
arguments parse_or_withdraw(const command& syntax, const std::vector<std::string>& words,
                            const app::cluster& peers = {});

}  // namespace cowrk::cli
