#pragma once

#include <string>
#include <string_view>
#include <vector>

// Writes the values of a test file.
namespace cowrk::importers {

void append_string(std::string& out, std::string_view text);
/// As a string that is sent as it is. `lead` has no sign that needs an escape.
void append_literal(std::string& out, std::string_view lead, std::string_view text);
/// A whole line, whose value is sent as it is.
void append_key(std::string& out, std::string_view key, std::string_view literal);
/// Nothing for an empty one.
void append_array(std::string& out, std::string_view key, const std::vector<std::string>& items);

}  // namespace cowrk::importers
