#include "workloads/targets/multipart.hpp"

#include <filesystem>
#include <map>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "wire/fields.hpp"

namespace cowrk::targets {
namespace {

/// The types that curl knows, so that both send the same.
std::string type_of_file(const std::string& name) {
  static const std::map<std::string, std::string> types{
      {".gif", "image/gif"},      {".jpg", "image/jpeg"}, {".jpeg", "image/jpeg"},
      {".png", "image/png"},      {".txt", "text/plain"}, {".svg", "image/svg+xml"},
      {".htm", "text/html"},      {".html", "text/html"}, {".pdf", "application/pdf"},
      {".xml", "application/xml"}};
  const auto found = types.find(to_lower(std::filesystem::path(name).extension().string()));
  return found != types.end() ? found->second : "application/octet-stream";
}

/// As browsers write it.
std::string quoted_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name)
    text += c == '"' || c == '\r' || c == '\n' ? fmt::format("%{:02X}", c) : std::string(1, c);
  return text + '"';
}

/// Takes ";key=value" off the end of `text`.
bool take_setting(std::string_view& text, std::string_view key, std::string& into) {
  const std::size_t at = text.rfind(';');
  if (at == std::string_view::npos || !trim(text.substr(at + 1)).starts_with(key)) return false;
  into = trim(text.substr(at + 1)).substr(key.size());
  text = text.substr(0, at);
  return true;
}

}  // namespace

form_part::form_part(std::string_view text) {
  if (text.find('=') == std::string_view::npos || text.starts_with('='))
    fail("a part of a form is written NAME=VALUE or NAME=@FILE");
  name = take_until(text, '=');
  const bool is_upload = text.starts_with('@');
  is_file = is_upload || text.starts_with('<');
  text.remove_prefix(is_file ? 1 : 0);
  for (bool more = true; more;)
    more = take_setting(text, "type=", type) || (is_file && take_setting(text, "filename=", filename));
  if (is_file && text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
    text = text.substr(1, text.size() - 2);
  value = text;
  if (is_upload && filename.empty()) filename = std::filesystem::path(value).filename().string();
  if (is_upload && type.empty()) type = type_of_file(filename);
  wire::require_valid_field("Content-Type", type);
}

std::string write_form(text_template& body, const std::vector<std::string>& parts, bool templated,
                       const std::function<std::string(const std::string&)>& locate) {
  std::vector<form_part> form(parts.begin(), parts.end());
  for (form_part& part : form) {
    if (part.is_file) part.value = read_file(locate(part.value));
  }
  std::string boundary = "cowrk-7d1c4e9b52a86f30";
  const auto holds_boundary = [&](const form_part& part) {
    return part.value.find(boundary) != std::string::npos;
  };
  for (random_source random(1); std::any_of(form.begin(), form.end(), holds_boundary);)
    boundary = fmt::format("cowrk-{:016x}", random());

  const auto add = [&](std::string_view text, bool has_placeholders) {
    if (has_placeholders) {
      body.append(text, context::raw);
    } else {
      body.append_literal(text);
    }
  };
  for (const form_part& part : form) {
    add(fmt::format("--{}\r\nContent-Disposition: form-data; name={}", boundary, quoted_name(part.name)),
        false);
    if (!part.filename.empty()) add("; filename=" + quoted_name(part.filename), templated);
    add(part.type.empty() ? "\r\n\r\n" : fmt::format("\r\nContent-Type: {}\r\n\r\n", part.type), false);
    add(part.value, templated && !part.is_file);
    add("\r\n", false);
  }
  add(fmt::format("--{}--\r\n", boundary), false);
  return "multipart/form-data; boundary=" + boundary;
}

}  // namespace cowrk::targets
