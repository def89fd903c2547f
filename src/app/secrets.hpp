#pragma once

#include <string>
#include <string_view>

#include "analysis/checks.hpp"
#include "metrics/run_result.hpp"

// Keeps secrets out of results. Masking what is masked changes nothing. What the first release stored masks
// to the same text as the original does, so that old files and new ones still agree on their settings.
namespace cowrk::app {

/// Masks the user names, passwords and credential-like query values of the URLs and paths in a text,
/// and values from the environment.
std::string mask_urls(std::string_view whole);

/// The size and the digest of a body or of a script's arguments.
std::string mask_whole(std::string_view text);

/// One value of a flag, or of "url".
std::string mask_value(std::string_view flag_name, std::string_view value);

/// Whether masking drops a part of the value without a digest, so that other values may look the same.
bool masks_without_digest(std::string_view flag_name, std::string_view value);

/// The checks, naming their steps and targets as a masked result does.
std::vector<analysis::check> mask_checks(std::vector<analysis::check> checks);

/// Masks all but the command line, which only its front end can take apart.
void mask_result(metrics::run_result& result);

}  // namespace cowrk::app
