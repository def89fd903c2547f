#include "workloads/targets/data_file.hpp"

#include "core/errors.hpp"
#include "core/shared_values.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::targets {

std::shared_ptr<const data_table> load_data(const std::string& path, const std::string& encoding,
                                            const std::vector<std::string>& wanted) {
  static shared_values<data_table> tables;
  return tables.get(fmt::format("{}\n{}\n{}", file_identity(path), encoding, join(wanted, "\n")), [&] {
    return data_table(decode_text(read_file(input_path(path)), path, encoding), path, wanted);
  });
}

void require_single_lines(const data_table& data, std::vector<std::size_t> columns) {
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  for (std::size_t row = 0; row < data.size(); ++row) {
    for (const std::size_t column : columns) {
      const std::string_view cell = data.cell(row, column);
      if (is_field_value(cell)) continue;
      fail("{}: {} holds a line break or a control character, and cannot go into a header",
           data.place_of(row), quote(cell));
    }
  }
}

void require_other_names(const data_table& data, const variables& vars) {
  for (const auto& [name, value] : vars.all()) {
    if (data.find_column(name))
      fail("{} is both a variable and a column of {}; rename one", quote(name), data.name());
  }
}

}  // namespace cowrk::targets
