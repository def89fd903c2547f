#include "text/csv_reader.hpp"

#include <algorithm>

#include "text/decoding.hpp"

namespace cowrk {

bool csv_reader::next() {
  while (!rest_.empty()) {
    record_line_ = line_;
    problem_ = {};
    std::size_t count = 0;
    for (bool more = true; more;) {
      if (count == cells_.size()) cells_.emplace_back();
      read_cell(cells_[count++]);
      more = delimiter_ != no_delimiter && rest_.starts_with(delimiter_);
      if (more) rest_.remove_prefix(1);
    }
    cells_.resize(count);
    take_line(rest_);
    ++line_;
    if (!problem_.empty() ||
        std::any_of(cells_.begin(), cells_.end(), [](const std::string& cell) { return !cell.empty(); })) {
      return true;
    }
  }
  return false;
}

std::string_view csv_reader::take_unquoted() {
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n' && rest_[end] != '\r') ++end;
  const std::string_view cell = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return trim_cell(cell);
}

void csv_reader::read_cell(std::string& cell) {
  while (!rest_.empty() && rest_.front() != delimiter_ && (rest_.front() == ' ' || rest_.front() == '\t'))
    rest_.remove_prefix(1);
  // ="007" is how exports keep a spreadsheet from taking text for a number.
  if (rest_.starts_with("=\"")) rest_.remove_prefix(1);
  if (!rest_.starts_with('"')) {
    cell = take_unquoted();
    return;
  }
  read_quoted(cell);
  if (!take_unquoted().empty() && problem_.empty())
    problem_ = "text follows a closing quote; write a quote inside a cell as \"\"";
}

void csv_reader::read_quoted(std::string& cell) {
  cell.clear();
  rest_.remove_prefix(1);
  while (true) {
    const std::size_t end = rest_.find_first_of("\"\r\n");
    if (end == std::string_view::npos) {
      problem_ = "a quote is never closed";
      rest_ = {};
      return;
    }
    cell += rest_.substr(0, end);
    rest_.remove_prefix(end);
    if (!rest_.starts_with('"')) {
      // One kind of line break, whichever system saved the file.
      take_line(rest_);
      cell += '\n';
      ++line_;
      continue;
    }
    rest_.remove_prefix(1);
    if (!rest_.starts_with('"')) return;
    cell += '"';
    rest_.remove_prefix(1);
  }
}

}  // namespace cowrk
