#include "text/json_records.hpp"

#include "core/errors.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk {

bool looks_like_json(std::string_view text) {
  text = trim_cell(text);
  const std::string_view inner = trim_cell(text.substr(std::min<std::size_t>(text.size(), 1)));
  if (text.starts_with('{'))
    return inner.starts_with('"') || inner.starts_with('}') || inner.starts_with('\'');
  return text.starts_with('[') && inner.find_first_of("{\"]-0123456789") == 0;
}

bool is_json_container(std::string_view text) {
  constexpr std::size_t longest_read = std::size_t{1} << 20U;
  if (!trim(text).starts_with('{') && !trim(text).starts_with('[')) return false;
  if (text.size() > longest_read)
    return json_document::offset_of_fault(text.substr(0, longest_read)) == longest_read;
  json_document document;
  document.parse(text);
  return document.find("").has_value();
}

void parse_json(json_document& into, std::string_view text, std::string_view name, std::size_t first_line) {
  into.parse(text);
  if (into.find("")) return;
  const std::size_t fault = json_document::offset_of_fault(text);
  const std::size_t line = first_line - 1 + line_at(text, fault);
  if (json_document::is_too_deep(text))
    fail("{}:{}: the JSON is nested more than {} levels deep", name, line, json_document::deepest);
  if (trim(text.substr(fault)).empty()) fail("{}:{}: the JSON is cut short", name, line);
  // The text itself is not shown, since it may be a secret.
  fail("{}:{}: this is not valid JSON; look at or just before the {}", name, line,
       quote(text.substr(fault, std::max<std::size_t>(utf8_length(text.substr(fault)), 1))));
}

void for_each_record(std::string_view text, std::string_view name, const record_reader& read) {
  json_document document;
  const auto read_one = [&](json_document::position record, std::size_t line) {
    try {
      read(document, record, line);
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, line, problem.what());
    }
  };

  std::string_view rest = trim_cell(text);
  document.parse(trim_cell(take_line(rest)));
  if (document.find("") && !rest.empty()) {
    for (std::size_t line = 1; !text.empty(); ++line) {
      const std::string_view record = trim_cell(take_line(text));
      if (record.empty()) continue;
      parse_json(document, record, name, line);
      read_one(0, line);
    }
    return;
  }

  parse_json(document, text, name);
  const auto members = document.members(0);
  const json_document::position whole =
      members.size() == 1 && document.is_array(members[0].second) ? members[0].second : 0;
  std::size_t line = 1;
  std::size_t counted = 0;
  for (const json_document::position record :
       document.is_array(whole) ? document.items(whole) : std::vector{whole}) {
    const std::size_t offset = document.offset_of(record);
    line += line_at(text.substr(counted), offset - counted) - 1;
    counted = offset;
    read_one(record, line);
  }
}

}  // namespace cowrk
