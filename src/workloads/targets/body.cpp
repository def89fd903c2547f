#include "workloads/targets/body.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/json_records.hpp"
#include "text/strings.hpp"
#include "wire/websocket/frames.hpp"

namespace cowrk::targets {
namespace {

/// JSON is UTF-8, unless its type says otherwise.
bool goes_as_json(std::string_view text, const std::string* type) {
  if (!looks_like_json(text)) return false;
  if (type == nullptr) return is_json_container(valid_utf8(text.substr(0, std::size_t{2} << 20U)));
  return contains_ignoring_case(*type, "json") &&
         (!contains_ignoring_case(*type, "charset") || contains_ignoring_case(*type, "utf-8"));
}

}  // namespace

bool is_binary(std::string_view bytes) {
  return std::any_of(bytes.begin(), bytes.end(), [](unsigned char c) { return c < '\t'; });
}

body_content body_from_file(std::shared_ptr<const std::string> bytes, std::string_view name,
                            const std::string* type, const text_rules& rules) {
  if (rules.filled == placeholders::none) return {std::move(bytes)};
  const bool is_declared = !rules.encoding.empty() || has_byte_order_mark(*bytes);
  std::optional<std::string> text = is_declared ? try_decode_text(*bytes, rules.encoding) : std::nullopt;
  const std::string_view seen = text ? *text : *bytes;
  const bool is_template = has_placeholder(seen, rules.filled);
  if ((!is_template && !goes_as_json(seen, type)) || is_binary(seen)) return {std::move(bytes)};
  // A large body that is UTF-8 already is not copied.
  if (is_declared || !wire::is_utf8(*bytes)) text = decode_text(*bytes, name, rules.encoding);
  return {text ? std::make_shared<const std::string>(std::move(*text)) : std::move(bytes), is_template};
}

std::string locate_file(const std::string& file, const std::string& named_in) {
  const std::filesystem::path beside = std::filesystem::path(named_in).parent_path() / file;
  std::error_code ignored;
  return std::filesystem::exists(beside, ignored) ? beside.string() : file;
}

void warn_of_unknown_placeholder(std::string_view text) {
  // In a large binary body, some bytes are bound to look like one.
  if (is_binary(text.substr(0, 1024))) return;
  const auto fits = [](char c) { return is_alphanumeric(c) || c == ':' || c == '_' || c == '-' || c == ' '; };
  for (std::size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    text.remove_prefix(open + 1);
    const std::string_view name(text.begin() + 1, std::find_if_not(text.begin() + 1, text.end(), fits));
    if (name.empty() || !text.substr(1 + name.size()).starts_with("}}")) continue;
    if (has_placeholder(fmt::format("{{{{{}}}}}", name), placeholders::known)) continue;
    warn_once(
        "a name in double braces is no placeholder that cowrk knows, and is sent as it is; a column needs "
        "--data");
    return;
  }
}

}  // namespace cowrk::targets
