#pragma once

#include <string>
#include <string_view>

namespace cowrk {

/// Escapes what a request line cannot carry: spaces, controls and bytes beyond ASCII.
std::string escape_target(std::string_view target);
/// Whether that would change nothing.
bool is_escaped_target(std::string_view target);

/// Escapes every byte but letters, digits and "-._~".
void append_percent_encoded(std::string& out, std::string_view text);
/// A "%" that two hex digits do not follow stays as it is.
std::string percent_decode(std::string_view text);

}  // namespace cowrk
