// A data table from JSON. Each record is a row, and each key a column.

#include "core/errors.hpp"
#include "text/data_table.hpp"
#include "text/json_records.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

/// Every row has a cell for each, so records whose keys are data would take memory by the square.
constexpr std::size_t most_columns = 1000;

/// A record that is no object has the one column "value".
std::vector<std::pair<std::string, json_document::position>> fields_of(const json_document& document,
                                                                       json_document::position record) {
  if (document.is_object(record)) return document.members(record);
  return {{"value", record}};
}

}  // namespace

void data_table::read_json(std::string_view text, const std::vector<std::string>& wanted) {
  std::map<std::string, std::size_t> places;
  std::vector<std::optional<json_document::position>> row;
  std::vector<std::size_t> first_missing;
  for_each_record(text, name_,
                  [&](const json_document& document, json_document::position record, std::size_t line) {
                    row.assign(columns_.size(), std::nullopt);
                    for (const auto& [key, value] : fields_of(document, record)) {
                      const auto [place, is_new] = places.try_emplace(key, columns_.size());
                      if (is_new) {
                        if (columns_.size() == most_columns)
                          fail("the records have more than {} different keys", most_columns);
                        columns_.push_back(key);
                        row.emplace_back();
                        first_missing.push_back(lines_.empty() ? 0 : lines_.front());
                      }
                      row[place->second] = value;
                    }
                    for (std::size_t i = 0; i < row.size(); ++i) {
                      const std::optional<json_document::position> value = row[i];
                      if (value) text_ += document.string_of(*value);
                      if (!value && first_missing[i] == 0) first_missing[i] = line;
                      starts_.push_back(text_.size());
                      types_.push_back(value && document.is_string(*value) ? type::string : type::other);
                    }
                    first_cells_.push_back(starts_.size() - 1);
                    lines_.push_back(static_cast<std::uint32_t>(line));
                  });
  if (lines_.empty()) fail("{}: it holds no records", name_);
  header_line_ = lines_.front();
  index_columns();
  for (const std::string& key : wanted) {
    if (const std::size_t line = first_missing[column(key)])
      fail("{}:{}: this record has no {}; give it one, or null", name_, line, quote(key));
  }
}

}  // namespace cowrk
