#include "report/format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/strings.hpp"

namespace cowrk::report {

std::size_t display_width(std::string_view text) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; };
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string format_table(const table& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], display_width(printable(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - display_width(cell), ' ');
      text += "  " + (i < text_columns ? cell + padding : padding + cell);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string format_markdown_table(const table& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", escape_markdown(cell));
    text += "|\n";
    if (&row != rows.data()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) text += i == 0 ? "|---" : "|--:";
    text += "|\n";
  }
  return text;
}

std::string escape_markup(std::string_view text) {
  std::string markup;
  for (const char c : valid_utf8(text)) {
    switch (c) {
      case '&': markup += "&amp;"; break;
      case '<': markup += "&lt;"; break;
      case '>': markup += "&gt;"; break;
      case '"': markup += "&quot;"; break;
      case '\'': markup += "&#39;"; break;
      default: markup += is_control(c) && c != '\n' ? printable({&c, 1}) : std::string(1, c);
    }
    // XML allows neither U+FFFE nor U+FFFF, so they become U+FFFD.
    if (markup.ends_with("\xef\xbf\xbe") || markup.ends_with("\xef\xbf\xbf")) markup.back() = '\xbd';
  }
  return markup;
}

std::string csv_text(std::string_view text) {
  const std::string_view content = trim(text);
  const bool formula =
      !content.empty() && std::string_view("=+-@").find(content.front()) != std::string_view::npos;
  std::string cell = formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace cowrk::report
