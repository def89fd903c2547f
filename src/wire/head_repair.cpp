#include "wire/head_repair.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text.hpp"

namespace cowrk::wire {
namespace {

std::string repaired_status_line(std::string_view line) {
  std::string_view version = take_until(line, ' ');
  if (version == "HTTP/2.0" || version == "HTTP/2") version = "HTTP/1.1";
  line = trim(line);
  return fmt::format("{} {}{}\r\n", version, line, line.size() == 3 ? " " : "");
}

}  // namespace

std::string repaired_head(std::string_view head) {
  std::string unfolded;
  const std::string status_line = repaired_status_line(take_until(head, '\n'));
  while (!head.empty()) {
    const std::string_view line = take_until(head, '\n');
    const bool continues = !unfolded.empty() && (line.starts_with(' ') || line.starts_with('\t'));
    if (continues) unfolded.back() = ' ';
    if (!trim(line).empty()) unfolded.append(trim(line)) += '\n';
    if (continues && trim(line).empty()) unfolded.back() = '\n';
  }

  std::string whole = status_line;
  bool is_chunked = false;
  for (std::string_view rest = unfolded; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    std::string_view value = line;
    const std::string_view name = take_until(value, ':');
    if (equals_any_ignoring_case(name, {"connection", "proxy-connection"})) {
      if (!contains_ignoring_case(value, "close") && !contains_ignoring_case(value, "keep-alive")) continue;
      line = contains_ignoring_case(value, "close") ? "Connection: close" : "Connection: keep-alive";
    } else if (equals_ignoring_case(name, "transfer-encoding") &&
               equals_ignoring_case(trim(value), "chunked")) {
      if (std::exchange(is_chunked, true)) continue;
    }
    whole.append(line).append("\r\n");
  }
  return whole + "\r\n";
}

std::string without_chunk_extension(std::string_view chunks, bool follows_chunk) {
  if (follows_chunk && !chunks.starts_with("\r\n")) return {};
  if (follows_chunk) chunks.remove_prefix(2);
  const std::size_t line_end = chunks.find('\r');
  if (line_end == std::string_view::npos || chunks.substr(line_end, 2) != "\r\n") return {};
  const std::size_t size_end = chunks.find_first_not_of("0123456789abcdefABCDEF");
  if (size_end == 0 || std::string_view(" \t;").find(chunks[size_end]) == std::string_view::npos) return {};
  return std::string(chunks.substr(0, size_end)).append(chunks.substr(line_end));
}

}  // namespace cowrk::wire
