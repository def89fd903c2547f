#include "serve/file_paths.hpp"

#include <array>

#include "net/url.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::serve {

std::optional<std::string> path_for(std::string_view target) {
  target = target.substr(0, target.find('?'));
  if (!target.starts_with('/') && net::is_absolute_url(target)) {
    const std::size_t start = target.find('/', target.find("://") + 3);
    target = start == std::string_view::npos ? "/" : target.substr(start);
  }
  std::string path = percent_decode(target);
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) return std::nullopt;
  if (path.ends_with('/')) path += "index.html";
  return path.erase(0, path.find_first_not_of('/'));
}

std::string_view content_type_of(std::string_view path) {
  using entry = std::pair<std::string_view, std::string_view>;
  static constexpr std::array types{
      entry{"html", "text/html"},      entry{"htm", "text/html"},         entry{"txt", "text/plain"},
      entry{"css", "text/css"},        entry{"js", "text/javascript"},    entry{"mjs", "text/javascript"},
      entry{"csv", "text/csv"},        entry{"json", "application/json"}, entry{"xml", "application/xml"},
      entry{"pdf", "application/pdf"}, entry{"wasm", "application/wasm"}, entry{"png", "image/png"},
      entry{"jpg", "image/jpeg"},      entry{"jpeg", "image/jpeg"},       entry{"gif", "image/gif"},
      entry{"svg", "image/svg+xml"},   entry{"webp", "image/webp"},       entry{"ico", "image/x-icon"},
      entry{"woff2", "font/woff2"},    entry{"mp4", "video/mp4"}};
  if (const std::size_t dot = path.rfind('.'); dot != std::string_view::npos) {
    for (const auto& [extension, type] : types) {
      if (equals_ignoring_case(path.substr(dot + 1), extension)) return type;
    }
  }
  return "application/octet-stream";
}

}  // namespace cowrk::serve
