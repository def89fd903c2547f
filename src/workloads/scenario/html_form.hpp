#pragma once

#include <string>
#include <string_view>

namespace cowrk::scenarios {

/// What a browser would send for the field with that name. Empty if the page has none.
/// Throws a setup_error if the page is too large, or passes a limit of `html_tree`.
std::string html_field_value(std::string_view page, std::string_view name);

}  // namespace cowrk::scenarios
