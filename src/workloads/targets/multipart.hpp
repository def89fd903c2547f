#pragma once

#include <functional>

#include "text/text_template.hpp"

namespace cowrk::targets {

/// One part as -F takes it: NAME=VALUE, NAME=@FILE for an upload, or NAME=<FILE for a value from a file.
struct form_part {
  /// Throws a setup_error.
  explicit form_part(std::string_view text);

  std::string name;
  /// Or the file's path.
  std::string value;
  bool is_file = false;
  /// Empty unless it is an upload.
  std::string filename;
  std::string type;
};

inline constexpr std::string_view usual_boundary = "cowrk-7d1c4e9b52a86f30";
inline constexpr std::string_view multipart_type = "multipart/form-data; boundary=";

/// All that precedes a part's content. The last two may be empty.
std::string part_head(std::string_view boundary, std::string_view name, std::string_view filename,
                      std::string_view type);

/// Writes a multipart form, and returns its Content-Type. `locate` gives the path to read for a file's name.
std::string write_form(text_template& body, const std::vector<std::string>& parts, placeholders filled,
                       const std::function<std::string(const std::string&)>& locate);

}  // namespace cowrk::targets
