#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::importers {

/// One part of a multipart body.
struct mime_part {
  std::optional<std::string> name;
  std::optional<std::string> filename;
  /// May be empty.
  std::string type;
  /// Whole lines, without their ends.
  std::vector<std::string> headers;
  std::string content;
};

/// A boundary that none of the parts holds.
std::string boundary_between(const std::vector<mime_part>& parts);

/// The body of that multipart type, as curl and browsers write it. Throws a setup_error.
std::string write_parts(const std::vector<mime_part>& parts, std::string_view type,
                        std::string_view boundary);

}  // namespace cowrk::importers
