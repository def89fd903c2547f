#pragma once

#include "text/data_table.hpp"

namespace cowrk::targets {

/// The table in a file. While it is held, all who want the same columns get this one.
std::shared_ptr<const data_table> load_data(const std::string& path, const std::string& encoding,
                                            const std::vector<std::string>& wanted);

}  // namespace cowrk::targets
