// Target lists whose parts have names: CSV with a header, and lines of JSON.

#include "core/errors.hpp"
#include "text/csv_reader.hpp"
#include "text/decoding.hpp"
#include "text/json_records.hpp"
#include "workloads/targets/target_list.hpp"

namespace cowrk::targets {
namespace {

/// So many lines of title may stand above the header.
constexpr std::size_t most_title_lines = 20;

std::string key_of_column(std::string_view title) {
  std::string key = to_lower(trim_cell(title));
  std::replace_if(key.begin(), key.end(), [](char c) { return c == ' ' || c == '_'; }, '-');
  if (equals_any_ignoring_case(key, {"path", "uri", "target", "endpoint"})) return "url";
  return key == "headers" ? "header" : key;
}

void set_cell(target& entry, const std::string& key, std::string_view cell) {
  const std::vector<std::string_view>& known = target_keys();
  const bool is_known = std::find(known.begin(), known.end(), key) != known.end();
  if (equals_any_ignoring_case(key, {"comment", "comments", "description", "note", "notes", "remarks"}))
    return;
  if (cell.starts_with('@') && (key.starts_with("body") || !is_known)) {
    entry.set("body-file", trim(cell.substr(1)));
  } else if (is_known) {
    entry.set(key, cell);
  } else if (is_usual_method(cell)) {
    entry.set("method", cell);
  } else {
    fail("nothing is known of a column {}; the columns are {}", quote(key),
         join({known.begin(), known.end()}, ", "));
  }
}

std::vector<target> read_rows(csv_reader& reader, std::string_view name) {
  const std::vector<std::string> header = reader.cells();
  std::vector<std::string> keys(header.size());
  std::transform(header.begin(), header.end(), keys.begin(), key_of_column);
  for (const std::string& key : keys) {
    if (!key.empty() && !is_repeatable_key(key) && std::count(keys.begin(), keys.end(), key) > 1)
      fail("{}:{}: more than one column gives the {}; remove or rename one", name, reader.line(), quote(key));
  }
  std::vector<target> targets;
  while (reader.next()) {
    const std::vector<std::string>& cells = reader.cells();
    if (cells[0].starts_with('#') || cells == header) continue;
    try {
      if (!reader.problem().empty()) fail("{}", reader.problem());
      target& entry = targets.emplace_back(target{.line = reader.line()});
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (cells[i].empty()) continue;
        if (i >= keys.size())
          fail("this row has more cells than the header; put a cell that holds the delimiter in quotes");
        set_cell(entry, keys[i], cells[i]);
      }
      if (entry.location.empty()) fail("this row has no URL");
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, reader.line(), problem.what());
    }
  }
  return targets;
}

void set_json_headers(target& entry, const json_document& document, json_document::position headers) {
  if (!document.is_object(headers)) fail("\"header\" must be an object of names and values");
  for (const auto& [field, values] : document.members(headers)) {
    for (const json_document::position value :
         document.is_array(values) ? document.items(values) : std::vector{values}) {
      wire::require_valid_field(field, document.string_of(value));
      entry.detailed().fields.emplace_back(field, document.string_of(value));
    }
  }
}

}  // namespace

std::optional<std::vector<target>> parse_target_table(std::string_view text, std::string_view name) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    csv_reader reader(text, delimiter);
    for (std::size_t i = 0; i < most_title_lines && reader.next(); ++i) {
      const std::vector<std::string>& cells = reader.cells();
      if (cells[0].starts_with('#')) continue;
      const auto holds_target = [](const std::string& cell) {
        return cell.starts_with('/') || cell.find(" /") != std::string::npos ||
               cell.find("://") != std::string::npos;
      };
      if (std::any_of(cells.begin(), cells.end(), holds_target)) break;
      const auto names_url = [](const std::string& cell) { return key_of_column(cell) == "url"; };
      if (cells.size() > 1 && std::any_of(cells.begin(), cells.end(), names_url))
        return read_rows(reader, name);
    }
  }
  return std::nullopt;
}

std::vector<target> parse_json_targets(std::string_view text, std::string_view name) {
  std::vector<target> targets;
  for_each_record(
      text, name, [&](const json_document& document, json_document::position record, std::size_t line) {
        target& entry = targets.emplace_back(target{.line = line});
        if (document.is_string(record)) entry.set("url", document.string_of(record));
        for (const auto& [key, value] : document.members(record)) {
          if (key == "log") fail("this looks like a HAR file; turn it into a test with cowrk import har");
          if (document.string_of(value).empty()) continue;
          if (key == "header") {
            set_json_headers(entry, document, value);
          } else if (equals_any_ignoring_case(key, {"url", "method", "name", "weight", "at", "body"})) {
            entry.set(to_lower(key) == "body" ? "body-base64" : to_lower(key), document.string_of(value));
          } else {
            fail("unknown key {}; vegeta's JSON format has method, url, header and body, in base64",
                 quote(key));
          }
        }
        if (entry.location.empty()) fail("this record has no \"url\"");
      });
  return targets;
}

}  // namespace cowrk::targets
