#include "secrets/text_secrets.hpp"

#include <fmt/format.h>

#include "secrets/credentials.hpp"
#include "text/byte_search.hpp"
#include "wire/fields.hpp"

namespace cowrk::secrets {
namespace {

constexpr std::string_view stars = "***";
/// How far before a value its name and its tag are looked for.
constexpr std::size_t longest_lead = 512;

struct stretch {
  std::size_t from = 0;
  std::size_t to = 0;
};

bool is_in(char c, const byte_set& set) { return set.has(c); }
bool is_name_char(char c) { return is_alphanumeric(c) || is_in(c, "_-.%"); }

stretch until_any(std::string_view text, std::size_t from, const byte_set& ends) {
  return {from, first_of(text, ends, from)};
}

std::size_t closing_bracket(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    in_string = in_string != (text[at] == '"');
    if (in_string) continue;
    if (is_in(text[at], "[{")) ++depth;
    if (is_in(text[at], "]}") && --depth == 0) return at;
  }
  return text.size();
}

/// The value that starts at `at`, without its quotes or brackets.
stretch value_at(std::string_view text, std::size_t at) {
  // Only a value in quotes may stand on the next line.
  const std::size_t next = std::min(text.find_first_not_of(" \t\r\n", at), text.size());
  at = text.substr(next).starts_with('"') ? next : std::min(text.find_first_not_of(" \t", at), text.size());
  const std::string_view rest = text.substr(at);
  // JSON inside a JSON string has escaped quotes, and JSON inside a page may have entities.
  for (const std::string_view quote : {"\"", "'", "\\\"", "&quot;", "&#34;"}) {
    if (!rest.starts_with(quote)) continue;
    std::size_t end = at + quote.size();
    while (end < text.size() && !text.substr(end).starts_with(quote)) end += text[end] == '\\' ? 2 : 1;
    return {at + quote.size(), std::min(end, text.size())};
  }
  if (rest.starts_with("null") || rest.starts_with("true") || rest.starts_with("false")) return {};
  if (rest.starts_with('[') || rest.starts_with('{')) return {at + 1, at + closing_bracket(rest)};
  for (const std::string_view scheme : {"Bearer ", "Basic "})
    at += rest.starts_with(scheme) ? scheme.size() : 0;
  return until_any(text, at, "&,;}\"'< \t\r\n");
}

/// The value behind the "=" at `at`, if it is a secret in a query or a form.
stretch parameter_secret(std::string_view text, std::size_t at, std::string_view before) {
  const std::size_t lead = last_of(before, "?&;# \t\r\n\"'<>=");
  // A form's first field has nothing before it.
  const bool is_first = lead == std::string_view::npos && before.find('/') == std::string_view::npos;
  if (!is_first && (lead == std::string_view::npos || !is_in(before[lead], "?&;#"))) return {};
  const std::string_view rest = text.substr(at + 1, longest_lead);
  if (!is_credential_parameter(before.substr(lead + 1)) &&
      !holds_credential(rest.substr(0, first_of(rest, "&;#\"< \r\n"))))
    return {};
  const stretch value = until_any(text, at + 1, "&\"< \r\n");
  return value.to > value.from ? value : value_at(text, at + 1);
}

/// The content behind the ">" at `at`, if that ends the start of an element which is named like a credential.
stretch element_secret(std::string_view text, std::size_t at, std::string_view before) {
  const std::size_t open = before.find_last_of("<>");
  if (open == std::string_view::npos || before[open] != '<' || before.ends_with('/')) return {};
  const std::string_view tag = before.substr(open + 1);
  const std::string_view name = tag.substr(0, tag.find_first_of(" \t\r\n"));
  if (name.starts_with('/') || !is_credential_field(name.substr(name.find(':') + 1))) return {};
  constexpr std::string_view verbatim = "<![CDATA[";
  const std::size_t from = std::min(text.find_first_not_of(" \t\r\n", at + 1), text.size());
  if (text.substr(from).starts_with(verbatim))
    return {from + verbatim.size(), std::min(text.find("]]>", from), text.size())};
  return {from, from + trim(text.substr(from, until_any(text, from, "<").to - from)).size()};
}

/// The value behind the ":", "=" or ">" at `at`, if the name before it is a credential's.
stretch named_secret(std::string_view text, std::size_t at) {
  std::string_view before = text.substr(at - std::min(at, longest_lead), std::min(at, longest_lead));
  if (text[at] == '>') return element_secret(text, at, before);
  if (const stretch value = text[at] == '=' ? parameter_secret(text, at, before) : stretch{};
      value.to > value.from)
    return value;
  while (!before.empty() && is_in(before.back(), " \"'\\]")) before.remove_suffix(1);
  for (const std::string_view entity : {"&quot;", "&#34;"})
    before.remove_suffix(before.ends_with(entity) ? entity.size() : 0);
  const std::string_view name(std::find_if_not(before.rbegin(), before.rend(), is_name_char).base(),
                              before.end());
  before.remove_suffix(name.size());
  const char lead = before.empty() ? ' ' : before.back();

  // As in the JSON Pointer /tokens/0=...
  if (text[at] == '=' && lead == '/' && is_credential_field(before.substr(before.find_last_of(" \n") + 1)))
    return value_at(text, at + 1);
  if (name == "name" && before.ends_with("form-data; ")) {
    const stretch part = value_at(text, at + 1);
    const std::size_t head_end = text.substr(0, at + longest_lead).find("\r\n\r\n", at);
    if (head_end != std::string_view::npos &&
        is_credential_field(text.substr(part.from, part.to - part.from)))
      return until_any(text, head_end + 4, "\r");
  }
  // As in <input name="csrf_token" value="...">.
  const std::size_t tag = equals_any_ignoring_case(name, {"value", "content"}) ? before.find_last_of("<>")
                                                                               : std::string_view::npos;
  const bool in_secret_tag =
      tag != std::string_view::npos && before[tag] == '<' &&
      (is_credential_field(before.substr(tag)) ||
       is_credential_field(text.substr(at, std::min(text.substr(at, longest_lead).find('>'), longest_lead))));
  if (!in_secret_tag && !is_credential_field(name)) return {};
  // A model's usage is no secret, as in "max_tokens": 100.
  const bool may_count = contains_ignoring_case(name, "tokens");
  if (may_count && name.ends_with("_details")) return {};
  const stretch value = value_at(text, at + 1);
  return may_count && parse_number<unsigned>(text.substr(value.from, value.to - value.from)) ? stretch{}
                                                                                             : value;
}

stretch secret_at(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("eyJ") && (at == 0 || !is_alphanumeric(text[at - 1])))
    return {at, static_cast<std::size_t>(std::find_if_not(rest.begin(), rest.end(), is_name_char) -
                                         text.begin())};
  if (rest.starts_with("Bearer ")) {
    // A challenge, as in Bearer realm="api", is no token.
    const stretch token = value_at(text, at);
    return text.substr(token.to).starts_with("\"") && text[token.to - 1] == '=' && token.to - token.from < 16
               ? stretch{}
               : token;
  }
  if (rest.starts_with("://")) {
    const stretch user = until_any(text, at + 3, "@/?\"' \r\n");
    return text.substr(user.to).starts_with('@') ? user : stretch{};
  }
  return is_in(text[at], ":=>") ? named_secret(text, at) : stretch{};
}

/// The first place from `from` on where `secret_at` could find something.
std::size_t next_candidate(std::string_view text, std::size_t from) {
  // The capital of "eyJ" is much rarer than its first letter.
  const std::size_t at = first_of(text, "JB:=>", from);
  return at < text.size() && text[at] == 'J' && at >= from + 2 ? at - 2 : at;
}

/// The value may be an array or an object, of which a server could repeat any one string.
void visit_value(std::string_view value, const secret_visitor& visit) {
  visit(value, true);
  if (!trim(value).starts_with('"')) return;
  for (const std::string_view part : split(value, '"')) {
    if (is_distinctive(part)) visit(part, true);
  }
}

bool is_long_token(std::string_view value) {
  return value.size() >= 16 && std::ranges::any_of(value, is_digit) && is_distinctive(value);
}

/// The parts of a masked header that a server might repeat on their own.
void visit_parts(std::string_view name, std::string_view value, const secret_visitor& visit) {
  // Short values of ordinary headers and cookies, such as "true", would blot out words.
  constexpr std::size_t shortest_unnamed = 6;
  const bool is_cookie = contains_ignoring_case(name, "cookie");
  for (std::string_view part : is_cookie ? split(value, ';') : std::vector{value}) {
    // Most cookies hold a preference, and the same word may well be in a path.
    const bool is_credential = is_cookie
                                   ? is_credential_parameter(take_until(part, '=')) || is_long_token(part)
                                   : is_credential_header(name);
    if (part.size() >= shortest_unnamed || (is_credential && !is_cookie)) visit(part, is_credential);
    // As in Token key="abc123", or in a list of subprotocols.
    for (std::size_t end = 0; !part.empty(); part.remove_prefix(std::min(end + 1, part.size()))) {
      end = std::min(part.find_first_of(" ,;=:\""), part.size());
      if (is_distinctive(part.substr(0, end))) visit(part.substr(0, end), is_credential);
    }
    if (equals_ignoring_case(name, "set-cookie")) break;
  }
  if (equals_ignoring_case(name, "sec-websocket-protocol")) {
    for (const std::string_view offered : split(value, ',')) visit(offered, is_long_token(offered));
  }
  if (!contains_ignoring_case(name, "authorization")) return;
  const bool is_basic = equals_ignoring_case(take_until(value, ' '), "basic");
  visit(value, true);
  const std::string pair = is_basic ? from_base64(value).value_or("") : "";
  std::string_view password = pair;
  const std::string_view user = take_until(password, ':');
  // Some services take a key as the user's name.
  visit(user, password.size() < 2);
  visit(password, true);
}

bool shows_field(std::string_view name, head_kind kind) {
  if (kind == head_kind::lenient)
    return !is_credential_header(name) ||
           equals_any_ignoring_case(name, {"www-authenticate", "proxy-authenticate"});
  // Ids are how a failure is found in the server's own logs.
  return is_harmless_header(name) ||
         equals_any_ignoring_case(name, {"x-request-id", "x-correlation-id", "traceparent"});
}

}  // namespace

std::string mask_named_secrets(std::string_view text, const secret_visitor& visit) {
  std::string masked;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = next_candidate(text, at)) < text.size(); ++at) {
    const stretch secret = secret_at(text, at);
    if (secret.to <= secret.from) continue;
    masked.append(text.substr(copied, secret.from - copied)).append(stars);
    if (visit) visit_value(text.substr(secret.from, secret.to - secret.from), visit);
    copied = secret.to;
    at = copied - 1;
  }
  return masked.append(text.substr(copied));
}

std::string mask_head(std::string_view head, head_kind kind, const secret_visitor& visit) {
  std::string masked;
  const std::string_view first = head.substr(0, head.find('\n'));
  if (first.find(' ') < first.find(':'))
    masked = mask_named_secrets(trim(take_until(head, '\n')), visit) + "\r\n";
  wire::for_each_field_line(head, [&](std::string_view name, std::string_view value) {
    const std::string shown = mask_named_secrets(value, visit);
    const bool is_shown = shows_field(name, kind);
    if (!is_shown && visit) visit_parts(name, value, visit);
    masked += fmt::format("{}: {}\r\n", name, is_shown ? std::string_view(shown) : stars);
  });
  return masked;
}

std::size_t head_size(std::string_view message) {
  const std::string_view first = trim(message.substr(0, message.find('\n')));
  const std::string_view last_word = first.substr(first.rfind(' ') + 1);
  if (!first.starts_with("HTTP/") && !last_word.starts_with("HTTP/1.")) return 0;
  const std::size_t end = wire::find_head_end(message);
  return end > 0 ? end : message.size();
}

}  // namespace cowrk::secrets
