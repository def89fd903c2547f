#pragma once

#include <string>
#include <string_view>

#include "analysis/checks.hpp"
#include "app/secret_kind.hpp"
#include "metrics/run_result.hpp"

// Keeps secrets out of results. Masking what is masked changes nothing. What the first release stored masks
// to the same text as the original does, so that old files and new ones still agree on their settings.
namespace cowrk::app {

/// Masks the user names, passwords and credential-like query values of the URLs and paths in a text,
/// and the hidden values.
std::string mask_urls(std::string_view whole);

/// The size and the digest of a body or of a script's arguments.
std::string mask_whole(std::string_view text);

/// One value of a setting.
std::string mask_value(secret_kind kind, std::string_view value);

/// Whether masking drops a part of the value without a digest, so that other values may look the same.
bool masks_without_digest(secret_kind kind, std::string_view value);

/// The checks, naming their steps and targets as a masked result does.
std::vector<analysis::check> mask_checks(std::vector<analysis::check> checks);

/// Masks the settings, and the label of a sweep's variant.
void mask_settings(metrics::run_result& result, secret_lookup secret_of);

/// Masks all but those and the command line, whose meaning only the front end knows.
void mask_result(metrics::run_result& result);
/// Gives the sampled requests the names that their steps have in the result.
void mask_steps_of(metrics::tail_evidence& tail);

}  // namespace cowrk::app
