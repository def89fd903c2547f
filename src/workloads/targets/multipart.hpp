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

/// By its extension; empty if that is not known.
std::string type_of_file(const std::string& name);
/// A part's name or file name in quotes, as browsers write it.
std::string quoted_name(std::string_view name);

bool is_multipart(std::string_view type);
/// What the parts of a body of that type call themselves.
std::string_view disposition_in(std::string_view type);
/// That Content-Type, with this boundary in place of any that it has.
std::string with_boundary(std::string_view type, std::string_view boundary);
/// The usual one, unless one of the contents holds it.
std::string boundary_for(const std::vector<std::string_view>& contents);

/// All that precedes a part's content. `filename` and `type` may be empty.
std::string part_head(std::string_view boundary, std::string_view name, std::string_view filename,
                      std::string_view type, std::string_view disposition = "form-data");

/// Writes a multipart form, and returns its Content-Type. That is form-data, unless `given_type` is another
/// multipart type. `locate` gives the path to read for a file's name.
std::string write_form(text_template& body, const std::vector<std::string>& parts,
                       const std::string* given_type, placeholders filled,
                       const std::function<std::string(const std::string&)>& locate);

}  // namespace cowrk::targets
