#pragma once

#include <string>
#include <vector>

// Numbers and tables as text.
namespace cowrk::report {

/// wrk's forms: "0.85ms", "24.34k", and "7.81M" for bytes.
std::string format_microseconds(double microseconds);
std::string format_metric(double amount);
std::string format_binary(double bytes);

/// An exact length of time in the largest unit that keeps it whole: "2m", "90s", "500ms".
std::string format_length(double seconds);

/// A share as a percentage, with as many digits as it takes not to look like 0% or 100% when it is not.
std::string format_share(double share);

/// The number of characters in UTF-8 text.
std::size_t display_width(std::string_view text);

/// Rows of cells; the first row is the header.
using table = std::vector<std::vector<std::string>>;

/// Aligned columns: the first `text_columns` to the left, the others to the right.
std::string format_table(const table& rows, std::size_t text_columns = 1);
std::string format_markdown_table(const table& rows);
std::string escape_markdown(std::string_view text);

/// One CSV cell of users' text. A spreadsheet will not take it for a formula.
std::string csv_text(std::string_view text);

}  // namespace cowrk::report
