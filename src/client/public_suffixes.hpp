#pragma once

#include <string>

namespace cowrk::client {

/// What the module `psl` exports.
using is_public_suffix_function = bool(const char* domain);

/// A run that keeps cookies calls this before its clock starts, so that no request waits for the module.
void load_public_suffixes();

/// Whether anyone may register names under it, as under `co.uk`.
bool is_public_suffix(const std::string& domain);

}  // namespace cowrk::client
