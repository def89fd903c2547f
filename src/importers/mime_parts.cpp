#include "importers/mime_parts.hpp"

#include "core/errors.hpp"
#include "text/strings.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::importers {
namespace {

std::vector<std::string> lines_of(const mime_part& part, std::string_view disposition) {
  const auto has_own = [&](std::string_view start) {
    return std::any_of(part.headers.begin(), part.headers.end(), [&](const std::string& line) {
      return equals_ignoring_case(line.substr(0, start.size()), start);
    });
  };
  std::vector<std::string> lines;
  if (!has_own("content-disposition:") && (part.name || part.filename || disposition == "form-data")) {
    lines.push_back(fmt::format("Content-Disposition: {}{}{}", disposition,
                                part.name ? "; name=" + targets::quoted_name(*part.name) : "",
                                part.filename ? "; filename=" + targets::quoted_name(*part.filename) : ""));
  }
  if (!part.type.empty()) lines.push_back("Content-Type: " + part.type);
  lines.insert(lines.end(), part.headers.begin(), part.headers.end());
  return lines;
}

}  // namespace

std::string boundary_between(const std::vector<mime_part>& parts) {
  std::vector<std::string_view> contents;
  contents.reserve(parts.size());
  for (const mime_part& part : parts) contents.emplace_back(part.content);
  return targets::boundary_for(contents);
}

std::string write_parts(const std::vector<mime_part>& parts, std::string_view type,
                        std::string_view boundary) {
  std::string body;
  for (const mime_part& part : parts) {
    body.append("--").append(boundary) += "\r\n";
    for (const std::string& line : lines_of(part, targets::disposition_in(type))) {
      if (!is_field_value(line)) fail("a header of a form's part holds a line break or a control character");
      body.append(line) += "\r\n";
    }
    body.append("\r\n").append(part.content) += "\r\n";
  }
  return body.append("--").append(boundary) += "--\r\n";
}

}  // namespace cowrk::importers
