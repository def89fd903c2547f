#pragma once

#include "text/data_table.hpp"
#include "text/variables.hpp"

namespace cowrk::targets {

/// The table in a file. While it is held, all who want the same columns get this one.
std::shared_ptr<const data_table> load_data(const std::string& path, const std::string& encoding,
                                            const std::vector<std::string>& wanted);

/// A header has no way to escape a line break, so such a value in one of those columns is refused before the
/// run.
void require_single_lines(const data_table& data, std::vector<std::size_t> columns);
/// Refuses a column that is named like one of the variables.
void require_other_names(const data_table& data, const variables& vars);

}  // namespace cowrk::targets
