#include "text/data_table.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/errors.hpp"
#include "text/csv_reader.hpp"
#include "text/decoding.hpp"
#include "text/json_records.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

using cell_list = std::vector<std::string>;

/// How many records are looked at to find the header.
constexpr std::size_t sample_size = 60;

constexpr std::size_t ambiguous = SIZE_MAX;

/// "User ID", "user-id" and "user_id" are one name.
std::string folded(std::string_view name) {
  std::string plain(name);
  for (char& c : plain) c = c == ' ' || c == '-' ? '_' : to_lower(c);
  return plain;
}

std::size_t filled_cells(const cell_list& cells) {
  return static_cast<std::size_t>(
      std::count_if(cells.begin(), cells.end(), [](const std::string& cell) { return !cell.empty(); }));
}

struct record {
  std::size_t line;
  cell_list cells;
};

std::vector<record> sample_of(std::string_view text, char delimiter) {
  std::vector<record> sample;
  for (csv_reader reader(text, delimiter); sample.size() < sample_size && reader.next();) {
    sample.push_back({reader.line(), reader.cells()});
  }
  return sample;
}

struct layout {
  char delimiter = csv_reader::no_delimiter;
  std::size_t header_line = 0;
  /// How well the delimiter explains the file.
  std::size_t score = 0;
};

/// The header is the first record that names every wanted column.
std::optional<layout> find_by_names(const std::vector<record>& sample, char delimiter,
                                    const cell_list& wanted) {
  for (const record& candidate : sample) {
    std::set<std::string> names;
    for (const std::string& cell : candidate.cells) names.insert(folded(trim_cell(cell)));
    const auto is_named = [&](const std::string& name) { return names.contains(folded(name)); };
    if (!std::all_of(wanted.begin(), wanted.end(), is_named)) continue;
    return layout{candidate.cells.size() > 1 ? delimiter : csv_reader::no_delimiter, candidate.line,
                  candidate.cells.size()};
  }
  return std::nullopt;
}

/// The header is the first record that is as wide as most are, and has more than a title in it.
std::optional<layout> find_by_shape(const std::vector<record>& sample, char delimiter) {
  std::map<std::size_t, std::size_t> widths;
  for (const record& each : sample) {
    if (each.cells.size() > 1) ++widths[each.cells.size()];
  }
  const auto rarer = [](const auto& a, const auto& b) {
    return std::pair(a.second, a.first) < std::pair(b.second, b.first);
  };
  const auto usual = std::max_element(widths.begin(), widths.end(), rarer);
  if (usual == widths.end() || 2 * usual->second < sample.size()) return std::nullopt;
  for (const record& candidate : sample) {
    if (candidate.cells.size() == usual->first && filled_cells(candidate.cells) > 1 &&
        !candidate.cells[0].starts_with("# ")) {
      return layout{delimiter, candidate.line, usual->second};
    }
  }
  return std::nullopt;
}

layout find_layout(std::string_view text, std::string_view name, const cell_list& wanted) {
  std::string_view delimiters = ",;\t|";
  std::string_view probe = text;
  const std::string_view first_line = take_line(probe);
  // Excel's way to state the delimiter.
  const bool stated = first_line.size() == 5 && first_line.starts_with("sep=");
  if (stated) delimiters = first_line.substr(4);

  for (const bool by_names : {true, false}) {
    if (by_names && wanted.empty()) continue;
    std::vector<layout> found;
    for (const char delimiter : delimiters) {
      const std::vector<record> sample = sample_of(text, delimiter);
      if (const auto fit =
              by_names ? find_by_names(sample, delimiter, wanted) : find_by_shape(sample, delimiter))
        found.push_back(*fit);
    }
    std::sort(found.begin(), found.end(), [](const layout& a, const layout& b) {
      return std::pair(b.score, a.delimiter) < std::pair(a.score, b.delimiter);
    });
    if (found.size() > 1 && found[0].score == found[1].score && found[0].delimiter != found[1].delimiter) {
      fail("{}:{}: both {} and {} could separate the columns; put a line such as sep={} at the top", name,
           found[0].header_line, quote({&found[0].delimiter, 1}), quote({&found[1].delimiter, 1}),
           printable({&found[0].delimiter, 1}));
    }
    if (!found.empty()) return found.front();
  }

  // One column. A line that stands apart, above the rest, is a title.
  std::vector<record> lines = sample_of(text, csv_reader::no_delimiter);
  if (stated) lines.erase(lines.begin());
  if (lines.empty()) fail("{}: the file is empty; it needs a header and at least one row", name);
  const bool titled = lines.size() > 2 && lines[1].line > lines[0].line + 1 &&
                      lines[2].line == lines[1].line + 1 && lines[0].cells[0].find(' ') != std::string::npos;
  return {csv_reader::no_delimiter, lines[titled ? 1 : 0].line};
}

}  // namespace

data_table::data_table(std::string_view text, std::string name, const std::vector<std::string>& wanted)
    : name_(std::move(name)) {
  if (looks_like_json(text)) {
    read_json(text, wanted);
  } else {
    read_csv(text, wanted);
  }
}

void data_table::index_columns() {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto add = [&](auto& index, std::string column_name) {
      const auto [entry, is_new] = index.try_emplace(std::move(column_name), i);
      if (!is_new) entry->second = ambiguous;
    };
    add(by_name_, columns_[i]);
    add(by_folded_name_, folded(trim_cell(columns_[i])));
  }
}

bool data_table::is_header_below_title(std::string_view name) const {
  if (columns_.size() != 1 || find_column(name)) return false;
  for (std::size_t row = 0; row < std::min<std::size_t>(size() - 1, 5); ++row) {
    if (folded(cell(row, 0)) == folded(name)) return true;
  }
  return false;
}

void data_table::read_csv(std::string_view text, const std::vector<std::string>& wanted) {
  const layout found = find_layout(text, name_, wanted);
  csv_reader reader(text, found.delimiter);
  const auto next_record = [&] {
    const bool more = reader.next();
    if (more && !reader.problem().empty() && reader.line() >= found.header_line)
      fail("{}:{}: {}", name_, reader.line(), reader.problem());
    return more;
  };
  while (reader.line() < found.header_line && next_record()) {
  }
  header_line_ = reader.line();
  columns_ = reader.cells();
  const std::size_t header_cells = columns_.size();
  while (columns_.size() > 1 && columns_.back().empty()) columns_.pop_back();
  index_columns();

  // A row may stop short only of columns that nobody reads.
  std::size_t needed = wanted.empty() ? columns_.size() : 0;
  for (const std::string& column_name : wanted) needed = std::max(needed, column(column_name) + 1);

  text_.reserve(text.size());
  while (next_record()) {
    const cell_list& cells = reader.cells();
    std::size_t used = cells.size();
    while (used > columns_.size() && cells[used - 1].empty()) --used;
    if (used > header_cells || used < needed) {
      fail("{}:{}: this row has {} cells, but the header on line {} has {}{}", name_, reader.line(), used,
           header_line_, header_cells,
           used < needed ? "" : "; put a cell that holds the delimiter in quotes");
    }
    // Files that were joined repeat their header.
    if (columns_.size() > 1 && used == columns_.size() &&
        std::equal(columns_.begin(), columns_.end(), cells.begin()))
      continue;
    for (std::size_t i = 0; i < std::min(used, columns_.size()); ++i) {
      text_ += cells[i];
      starts_.push_back(text_.size());
    }
    first_cells_.push_back(starts_.size() - 1);
    lines_.push_back(static_cast<std::uint32_t>(reader.line()));
  }
  if (lines_.empty()) fail("{}:{}: no rows follow the header", name_, header_line_);
}

std::optional<std::size_t> data_table::find_column(std::string_view name) const {
  auto found = by_name_.find(name);
  if (found == by_name_.end()) {
    found = by_folded_name_.find(folded(name));
    if (found == by_folded_name_.end()) return std::nullopt;
  }
  if (found->second == ambiguous)
    fail("{}:{}: more than one column is named {}; rename one", name_, header_line_, quote(name));
  return found->second;
}

std::size_t data_table::column(std::string_view name) const {
  const auto found = find_column(name);
  if (found) return *found;
  const std::string_view nearest = nearest_name(name, {columns_.begin(), columns_.end()});
  const bool is_slip = !nearest.empty() && nearest.size() <= name.size() + 2;
  const std::string hint =
      is_slip ? fmt::format("did you mean {}?", quote(nearest)) : "the first row must name the columns";
  throw missing_column(
      fmt::format("{}:{}: no column is named {}; {}", name_, header_line_, quote(name), hint),
      join(columns_, ", "));
}

std::string data_table::place_of(std::size_t row) const { return fmt::format("{}:{}", name_, lines_[row]); }

}  // namespace cowrk
