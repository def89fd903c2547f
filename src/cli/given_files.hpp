#pragma once

#include "cli/arguments.hpp"

// The files that the given flags name. Neither list has standard output, or a value that a later one
// overrides.
namespace cowrk::cli {

/// Also those of a sweep's values, and files of headers whose lines have already taken their place.
named_files files_read(const arguments& given);
named_files files_written(const arguments& given);

/// The path of each --proto. A name that is no file by itself is looked for in each --import-path.
std::vector<std::string> proto_files(const arguments& given);

}  // namespace cowrk::cli
