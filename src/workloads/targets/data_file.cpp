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

}  // namespace cowrk::targets
