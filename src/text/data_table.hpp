#pragma once

#include <cowrk/result.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// Its message reaches reports, so the header is kept apart: in a file that lacks one, that row may be
/// secret.
struct missing_column : setup_error {
  missing_column(const std::string& message, std::string names)
      : setup_error(message), header(std::move(names)) {}
  std::string header;
};

/// The rows of a --data file: CSV, JSON, or lines of JSON.
class data_table {
 public:
  /// Only JSON says what a cell is. `other` is JSON text, and empty for null.
  enum class type : std::uint8_t { unknown, string, other };

  /// `wanted` are the columns that are known to be needed: they help to find the header, and must be there.
  /// Throws a setup_error that names the file, the line and the cause.
  data_table(std::string_view text, std::string name, const std::vector<std::string>& wanted);

  [[nodiscard]] std::size_t size() const { return lines_.size(); }
  [[nodiscard]] std::size_t columns() const { return columns_.size(); }
  [[nodiscard]] const std::string& column_name(std::size_t column) const { return columns_[column]; }
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const {
    const std::size_t index = first_cells_[row] + column;
    if (index >= first_cells_[row + 1]) return {};
    return {text_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }

  [[nodiscard]] type type_of(std::size_t row, std::size_t column) const {
    if (types_.empty()) return type::unknown;
    const std::size_t index = first_cells_[row] + column;
    return index < first_cells_[row + 1] ? types_[index] : type::other;
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether the file has one column, and that name is in one of its first rows, not in its header.
  [[nodiscard]] bool is_header_below_title(std::string_view name) const;
  /// Throws if more than one column answers to the name.
  [[nodiscard]] std::optional<std::size_t> find_column(std::string_view name) const;
  /// Throws `missing_column` if there is none.
  [[nodiscard]] std::size_t column(std::string_view name) const;
  /// "FILE:LINE"
  [[nodiscard]] std::string place_of(std::size_t row) const;

 private:
  void read_csv(std::string_view text, const std::vector<std::string>& wanted);
  void read_json(std::string_view text, const std::vector<std::string>& wanted);
  void index_columns();

  std::string name_;
  std::size_t header_line_ = 0;
  std::vector<std::string> columns_;
  /// The column of each name, as it is written and as it is folded; `ambiguous` if there are several.
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::map<std::string, std::size_t, std::less<>> by_folded_name_;
  std::string text_;
  std::vector<std::size_t> starts_{0};
  /// Where each row begins in `starts_`. The cells that a short row lacks take no room.
  std::vector<std::size_t> first_cells_{0};
  std::vector<std::uint32_t> lines_;
  std::vector<type> types_;
};

}  // namespace cowrk
