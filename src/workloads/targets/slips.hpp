#pragma once

#include <string_view>

// Warnings for input that is valid, but is probably not what was meant.
namespace cowrk::targets {

/// For text that is sent as it is.
void warn_of_placeholder(std::string_view text);
/// For a body that has no Content-Type.
void warn_of_untyped_json(std::string_view body);

}  // namespace cowrk::targets
