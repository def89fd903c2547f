#pragma once

#include "workloads/targets/target.hpp"

namespace cowrk::targets {

/// Reads a --targets file in any of its formats. Throws a setup_error that names the file, the line and the
/// cause.
std::vector<target> parse_targets(std::string_view text, std::string_view name);

/// CSV whose header names a column of URLs. Nothing if `text` has no such header.
std::optional<std::vector<target>> parse_target_table(std::string_view text, std::string_view name);

/// vegeta's lines of JSON.
std::vector<target> parse_json_targets(std::string_view text, std::string_view name);

}  // namespace cowrk::targets
