#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// Splits text into records as RFC 4180 does, but trims the cells that are not quoted.
class csv_reader {
 public:
  /// With this delimiter, every line is one cell.
  static constexpr char no_delimiter = '\n';

  csv_reader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// Reads the next record that has some content. Returns false at the end.
  bool next();

  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }
  /// Where the record starts, counted from one.
  [[nodiscard]] std::size_t line() const { return record_line_; }
  /// What is wrong with the record's quotes; empty if nothing is.
  [[nodiscard]] std::string_view problem() const { return problem_; }

 private:
  void read_cell(std::string& cell);
  void read_quoted(std::string& cell);
  std::string_view take_unquoted();

  std::string_view rest_;
  char delimiter_;
  std::vector<std::string> cells_;
  std::size_t line_ = 1;
  std::size_t record_line_ = 0;
  std::string_view problem_;
};

}  // namespace cowrk
