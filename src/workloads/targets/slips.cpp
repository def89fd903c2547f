#include "workloads/targets/slips.hpp"

#include "system/files.hpp"
#include "text/json_records.hpp"
#include "text/strings.hpp"

namespace cowrk::targets {

void warn_of_placeholder(std::string_view text) {
  // In a large binary body, some bytes are bound to look like one.
  if (text.substr(0, 1024).find('\0') != std::string_view::npos) return;
  const auto fits = [](char c) { return is_alphanumeric(c) || c == ':' || c == '_' || c == '-' || c == ' '; };
  for (std::size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    text.remove_prefix(open + 1);
    const std::string_view name(text.begin() + 1, std::find_if_not(text.begin() + 1, text.end(), fits));
    if (name.empty() || !text.substr(1 + name.size()).starts_with("}}")) continue;
    warn_once("a placeholder in double braces is sent as it is; add --template or --data to fill it in");
    return;
  }
}

void warn_of_untyped_json(std::string_view body) {
  if (looks_like_json(body))
    warn_once("the body looks like JSON, but has no Content-Type; add -H 'Content-Type: application/json'");
}

}  // namespace cowrk::targets
