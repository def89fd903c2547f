#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cowrk::scenarios {

using form_fields = std::map<std::string, std::string, std::less<>>;

/// What a browser would send for the field with that name. Empty if the page has none.
/// Throws a setup_error if the page is too large, or passes a limit of `html_tree`.
std::string html_field_value(std::string_view page, std::string_view name);

/// Undoes the escapes of an attribute's value. It throws likewise.
std::string html_decode(std::string_view text);

/// The hidden ones among the fields that this would give. It throws likewise.
form_fields html_hidden_fields(std::string_view page);

}  // namespace cowrk::scenarios
