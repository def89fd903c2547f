#include "workloads/targets/multipart.hpp"

#include <filesystem>
#include <map>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "wire/fields.hpp"

namespace cowrk::targets {
namespace {

/// Up to the first ";type=" or ";filename=", or what is in quotes if one of those or the end follows it.
std::string take_content(std::string_view& text) {
  std::size_t end = text.starts_with('"') ? 1 : 0;
  std::string unquoted;
  for (; end > 0 && end < text.size() && text[end] != '"'; ++end) {
    const bool escapes = text.substr(end).starts_with("\\\"") || text.substr(end).starts_with("\\\\");
    unquoted += text[escapes ? ++end : end];
  }
  if (end > 0 && end < text.size() && (end + 1 == text.size() || text[end + 1] == ';')) {
    text.remove_prefix(end + 1);
    return unquoted;
  }
  end = std::min(
      {text.find(";type="), text.find(";filename="), text.find("; type="), text.find("; filename=")});
  const std::string_view content = text.substr(0, end);
  text.remove_prefix(content.size());
  return std::string(content);
}

}  // namespace

std::string type_of_file(const std::string& name) {
  // The types that curl knows, so that both send the same.
  static const std::map<std::string, std::string> types{
      {".gif", "image/gif"},      {".jpg", "image/jpeg"}, {".jpeg", "image/jpeg"},
      {".png", "image/png"},      {".txt", "text/plain"}, {".svg", "image/svg+xml"},
      {".htm", "text/html"},      {".html", "text/html"}, {".pdf", "application/pdf"},
      {".xml", "application/xml"}};
  const auto found = types.find(to_lower(std::filesystem::path(name).extension().string()));
  return found != types.end() ? found->second : "";
}

std::string quoted_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name)
    text += c == '"' || c == '\r' || c == '\n' ? fmt::format("%{:02X}", c) : std::string(1, c);
  return text + '"';
}

bool is_multipart(std::string_view type) { return equals_ignoring_case(type.substr(0, 10), "multipart/"); }

std::string_view disposition_in(std::string_view type) {
  return equals_ignoring_case(trim(take_until(type, ';')), "multipart/form-data") ? "form-data"
                                                                                  : "attachment";
}

std::string with_boundary(std::string_view type, std::string_view boundary) {
  std::string kept(take_until(type, ';'));
  while (!type.empty()) {
    const std::string_view parameter = take_until(type, ';');
    if (!equals_ignoring_case(trim(parameter.substr(0, parameter.find('='))), "boundary"))
      kept.append(";").append(parameter);
  }
  return fmt::format("{}; boundary={}", kept, boundary);
}

std::string boundary_for(const std::vector<std::string_view>& contents) {
  std::string boundary(usual_boundary);
  const auto holds_it = [&](std::string_view content) {
    return content.find(boundary) != std::string_view::npos;
  };
  for (random_source random(1); std::any_of(contents.begin(), contents.end(), holds_it);)
    boundary = fmt::format("cowrk-{:016x}", random());
  return boundary;
}

form_part::form_part(std::string_view text) {
  if (text.find('=') == std::string_view::npos || text.starts_with('='))
    fail("a part of a form is written NAME=VALUE or NAME=@FILE");
  name = take_until(text, '=');
  const bool is_upload = text.starts_with('@');
  is_file = is_upload || text.starts_with('<');
  text.remove_prefix(is_file ? 1 : 0);
  value = take_content(text);
  while (!text.empty()) {
    const std::string_view key = trim(take_until(text, '=').substr(1));
    if (key != "type" && key != "filename")
      fail("{} is no setting of a form's part; use type or filename", quote(key));
    (key == "type" ? type : filename) = take_content(text);
  }
  if (is_upload && filename.empty()) filename = std::filesystem::path(value).filename().string();
  if (!filename.empty() && type.empty()) type = type_of_file(filename);
  if (!filename.empty() && type.empty()) type = "application/octet-stream";
  wire::require_valid_field("Content-Type", type);
}

std::string part_head(std::string_view boundary, std::string_view name, std::string_view filename,
                      std::string_view type, std::string_view disposition) {
  return fmt::format("--{}\r\nContent-Disposition: {}; name={}{}{}{}\r\n\r\n", boundary, disposition,
                     quoted_name(name), filename.empty() ? "" : "; filename=" + quoted_name(filename),
                     type.empty() ? "" : "\r\nContent-Type: ", type);
}

std::string write_form(text_template& body, const std::vector<std::string>& parts,
                       const std::string* given_type, placeholders filled,
                       const std::function<std::string(const std::string&)>& locate) {
  std::vector<form_part> form(parts.begin(), parts.end());
  std::vector<std::string_view> contents;
  for (form_part& part : form) {
    if (part.is_file) part.value = read_file(locate(part.value));
    contents.emplace_back(part.value);
  }
  const std::string boundary = boundary_for(contents);
  const std::string type =
      given_type != nullptr && is_multipart(*given_type) ? *given_type : "multipart/form-data";

  for (const form_part& part : form) {
    body.append(part_head(boundary, part.name, part.filename, part.type, disposition_in(type)),
                text_context::raw,
                part.filename.find("{{") != std::string::npos ? filled : placeholders::none);
    body.append(part.value, text_context::raw, part.is_file ? placeholders::none : filled);
    body.append_literal("\r\n");
  }
  body.append_literal(fmt::format("--{}--\r\n", boundary));
  return with_boundary(type, boundary);
}

}  // namespace cowrk::targets
