#pragma once

#include <string>
#include <string_view>

// Values from the environment, which no output may show.
namespace cowrk {

/// Throws a setup_error if the variable is not set. From now on, `without_hidden_values` masks its value.
std::string hidden_value_of(const std::string& variable);

/// Has it mask another spelling of such a value too.
void hide_value(std::string value);

/// `text` with stars for each of those values. One of under four characters would blot out too much, and
/// stays.
/// A digest behind the stars shows whether two such values are the same.
std::string without_hidden_values(std::string_view text, bool with_digests = false);
bool has_hidden_values() noexcept;

}  // namespace cowrk
