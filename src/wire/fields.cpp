#include "wire/fields.hpp"

#include <algorithm>

#include "core/errors.hpp"

namespace cowrk::wire {

bool is_token(std::string_view text) {
  const auto fits = [](char c) {
    return is_alphanumeric(c) || std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  };
  return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

void require_valid_field(std::string_view name, std::string_view value) {
  if (!is_token(name)) fail("{} is not a header name; use letters, digits and '-'", quote(name));
  if (!is_field_value(value)) {
    fail("the value of header {} holds a line break or a control character; remove it", name);
  }
}

std::pair<std::string, std::string> parse_field(std::string_view line) {
  if (std::min(line.find('\r'), line.find('\n')) != std::string_view::npos) {
    fail("header {} holds a line break; give each header on its own",
         quote(line.substr(0, line.find_first_of(":\r\n"))));
  }
  if (line.find(':') == std::string_view::npos)
    // The rest may be a secret.
    fail("the header that starts with {} has no colon; write it like 'Name: value'",
         quote(line.substr(0, line.find_first_of(" \t="))));
  const std::string_view name = trim(take_until(line, ':'));
  require_valid_field(name, line);
  return {std::string(name), std::string(trim(line))};
}

const std::string* find_field(const field_list& fields, std::string_view name) {
  for (const auto& field : fields) {
    if (equals_ignoring_case(field.first, name)) return &field.second;
  }
  return nullptr;
}

std::string basic_credentials(std::string_view user_and_password) {
  return "Basic " + to_base64(user_and_password);
}

std::size_t find_head_end(std::string_view text, std::size_t search_from) {
  for (std::size_t at = text.find('\n', search_from); at < text.size(); at = text.find('\n', at + 1)) {
    const std::string_view next = text.substr(at + 1);
    if (next.starts_with('\n')) return at + 2;
    if (next.starts_with("\r\n")) return at + 3;
  }
  return 0;
}

}  // namespace cowrk::wire
