#pragma once

#include <string>
#include <vector>

// Tables as text, Markdown and CSV, and text in markup.
namespace cowrk::report {

/// The number of characters in UTF-8 text.
std::size_t display_width(std::string_view text);

/// Rows of cells; the first row is the header.
using table = std::vector<std::vector<std::string>>;

/// Aligned columns: the first `text_columns` to the left, the others to the right.
std::string format_table(const table& rows, std::size_t text_columns = 1);
std::string format_markdown_table(const table& rows);
std::string escape_markdown(std::string_view text);

/// For the content of an element or an attribute, in HTML and in XML.
std::string escape_markup(std::string_view text);

/// One CSV cell of users' text. A spreadsheet will not take it for a formula.
std::string csv_text(std::string_view text);

}  // namespace cowrk::report
