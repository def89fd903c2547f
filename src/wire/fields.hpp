#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/byte_search.hpp"
#include "text/strings.hpp"

namespace cowrk::wire {

using field_list = std::vector<std::pair<std::string, std::string>>;

/// Whether `text` may be a method or a field name.
bool is_token(std::string_view text);

/// Throws a setup_error unless the field can be sent as one line.
void require_valid_field(std::string_view name, std::string_view value);

/// Parses and checks "Name: value".
std::pair<std::string, std::string> parse_field(std::string_view line);

/// The first value of the field with that name in any case, or null.
const std::string* find_field(const field_list& fields, std::string_view name);

std::string basic_credentials(std::string_view user_and_password);

/// The size of the head that starts `text`, with its blank line, or zero. Lines may end in a bare LF.
std::size_t find_head_end(std::string_view text, std::size_t search_from = 0);

/// A folded value goes on in lines that start with a blank.
inline std::string_view first_field_line(std::string_view lines) {
  std::size_t end = lines.find('\n');
  while (end < lines.size() - 1 && (lines[end + 1] == ' ' || lines[end + 1] == '\t'))
    end = lines.find('\n', end + 1);
  return lines.substr(0, end);
}

/// Calls `visit(name, value)` for each field line.
template <class Visitor>
void for_each_field_line(std::string_view lines, Visitor visit) {
  while (!lines.empty()) {
    const std::string_view line = first_field_line(lines);
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos) visit(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
}

/// The same for the lines after the first one of `head`.
template <class Visitor>
void for_each_field(std::string_view head, Visitor visit) {
  take_until(head, '\n');
  for_each_field_line(head, visit);
}

/// Calls `visit(value)` for each field of `head` with that name, which is in lower case.
template <class Visitor>
void for_each_value(std::string_view head, std::string_view name, Visitor visit) {
  // Few lines have their colon in just that place, so this beats going from line to line.
  for (std::size_t at = 0; (at = find_pair(head, '\n', ':', name.size() + 1, at)) < head.size();) {
    const std::string_view line = head.substr(++at);
    if (equals_ignoring_case(line.substr(0, name.size()), name))
      visit(trim(first_field_line(line).substr(name.size() + 1)));
  }
}

}  // namespace cowrk::wire
