#include "workloads/targets/data_file.hpp"

#include "core/errors.hpp"
#include "core/shared_values.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::targets {

std::shared_ptr<const data_table> load_data(const std::string& path, const std::vector<std::string>& wanted) {
  static shared_values<data_table> tables;
  return tables.get(fmt::format("{}\n{}", file_identity(path), join(wanted, "\n")),
                    [&] { return data_table(read_file(input_path(path)), path, wanted); });
}

}  // namespace cowrk::targets
