#pragma once

#include <memory>
#include <string>
#include <vector>

namespace cowrk::targets {

/// One line of a --targets file.
struct target {
  /// Empty if the line names none.
  std::string method;
  /// A URL or a path.
  std::string location;
  /// As written; empty if the line names none.
  std::string body_file;
  std::size_t line = 0;
};

using shared_targets = std::shared_ptr<const std::vector<target>>;

/// Throws a setup_error that names the file, the line and the cause.
std::vector<target> parse_targets(std::string bytes, std::string_view name);

}  // namespace cowrk::targets
