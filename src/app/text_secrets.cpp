#include "app/text_secrets.hpp"

#include <fmt/format.h>

#include "app/credentials.hpp"
#include "net/url.hpp"
#include "text/hidden_values.hpp"
#include "text/percent_encoding.hpp"
#include "wire/fields.hpp"

namespace cowrk::app {
namespace {

using secret_list = std::vector<std::string>;

constexpr std::string_view stars = "***";
/// Of a masked body. More is kept until then, so that a secret across this limit is still found whole.
constexpr std::size_t shown_body_size = 1024;

struct stretch {
  std::size_t from = 0;
  std::size_t to = 0;
};

bool is_in(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_name_char(char c) { return is_alphanumeric(c) || is_in(c, "_-.%"); }

stretch until_any(std::string_view text, std::size_t from, std::string_view ends) {
  return {from, std::min(text.find_first_of(ends, from), text.size())};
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
  at = std::min(text.find_first_not_of(" \t", at), text.size());
  const std::string_view rest = text.substr(at);
  // JSON inside a JSON string has escaped quotes, and JSON inside a page may have entities.
  for (const std::string_view quote : {"\"", "'", "\\\"", "&quot;", "&#34;"}) {
    if (!rest.starts_with(quote)) continue;
    std::size_t end = at + quote.size();
    while (end < text.size() && !text.substr(end).starts_with(quote)) end += text[end] == '\\' ? 2 : 1;
    return {at + quote.size(), std::min(end, text.size())};
  }
  if (rest.starts_with("null")) return {};
  if (rest.starts_with('[') || rest.starts_with('{')) return {at + 1, at + closing_bracket(rest)};
  for (const std::string_view scheme : {"Bearer ", "Basic "})
    at += rest.starts_with(scheme) ? scheme.size() : 0;
  return until_any(text, at, "&,;}\"'< \t\r\n");
}

/// The value behind the ":", "=" or ">" at `at`, if the name before it is a credential's.
stretch named_secret(std::string_view text, std::size_t at) {
  std::string_view before = text.substr(0, at);
  while (!before.empty() && is_in(before.back(), " \"'\\]")) before.remove_suffix(1);
  for (const std::string_view entity : {"&quot;", "&#34;"})
    before.remove_suffix(before.ends_with(entity) ? entity.size() : 0);
  const std::string_view name(std::find_if_not(before.rbegin(), before.rend(), is_name_char).base(),
                              before.end());
  before.remove_suffix(name.size());
  // A form's first field has nothing before it.
  const char lead = before.empty() ? '&' : before.back();

  if (text[at] == '>')
    return is_in(lead, "<:") && is_credential_field(name) ? until_any(text, at + 1, "<") : stretch{};
  if (text[at] == '=' && is_in(lead, "?&;#")) {
    const stretch value = until_any(text, at + 1, "&\"< \r\n");
    if (is_credential_parameter(name) || holds_credential(text.substr(value.from, value.to - value.from)))
      return value.to > value.from ? value : value_at(text, at + 1);
  }
  // As in the JSON Pointer /tokens/0=...
  if (text[at] == '=' && lead == '/' && is_credential_field(before.substr(before.find_last_of(" \n") + 1)))
    return value_at(text, at + 1);
  if (name == "name" && before.ends_with("form-data; ")) {
    const stretch part = value_at(text, at + 1);
    const std::size_t head_end = text.find("\r\n\r\n", at);
    if (head_end != std::string_view::npos &&
        is_credential_field(text.substr(part.from, part.to - part.from)))
      return until_any(text, head_end + 4, "\r");
  }
  // As in <input name="csrf_token" value="...">.
  const std::size_t tag = equals_any_ignoring_case(name, {"value", "content"}) ? before.find_last_of("<>")
                                                                               : std::string_view::npos;
  const bool in_secret_tag = tag != std::string_view::npos && before[tag] == '<' &&
                             is_credential_field(text.substr(tag, until_any(text, at, ">").to - tag));
  return in_secret_tag || is_credential_field(name) ? value_at(text, at + 1) : stretch{};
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

std::string mask_and_list(std::string_view text, secret_list& found) {
  std::string masked;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const stretch secret = secret_at(text, at);
    if (secret.to <= secret.from) continue;
    masked.append(text.substr(copied, secret.from - copied)).append(stars);
    found.emplace_back(text.substr(secret.from, secret.to - secret.from));
    copied = secret.to;
    at = copied - 1;
  }
  return masked.append(text.substr(copied));
}

/// The parts of a secret header that a server might repeat on their own.
void list_parts(std::string_view name, std::string_view value, secret_list& found) {
  // Short values of ordinary headers and cookies, such as "true", would blot out words.
  constexpr std::size_t shortest_unnamed = 6;
  const bool is_cookie = contains_ignoring_case(name, "cookie");
  for (std::string_view part : is_cookie ? split(value, ';') : std::vector{value}) {
    if (is_cookie) take_until(part, '=');
    if (part.size() >= shortest_unnamed || (is_credential_header(name) && !is_cookie))
      found.emplace_back(part);
    if (equals_ignoring_case(name, "set-cookie")) break;
  }
  if (!contains_ignoring_case(name, "authorization")) return;
  const bool is_basic = equals_ignoring_case(take_until(value, ' '), "basic");
  found.emplace_back(value);
  const std::string pair = is_basic ? from_base64(value).value_or("") : "";
  found.push_back(pair.substr(pair.find(':') + 1));
}

/// Keeps the first line, and the values of the fields that `shows` accepts, but for the secrets in them.
template <class Shows>
std::string mask_head(std::string_view head, secret_list& found, Shows shows) {
  std::string masked;
  const std::string_view first = head.substr(0, head.find('\n'));
  if (first.find(' ') < first.find(':')) masked = mask_and_list(trim(take_until(head, '\n')), found) + "\r\n";
  wire::for_each_field_line(head, [&](std::string_view name, std::string_view value) {
    if (!shows(name)) list_parts(name, value, found);
    masked += fmt::format("{}: {}\r\n", name, shows(name) ? mask_and_list(value, found) : std::string(stars));
  });
  return masked;
}

bool shows_response_field(std::string_view name) {
  return !is_credential_header(name) ||
         equals_any_ignoring_case(name, {"www-authenticate", "proxy-authenticate"});
}

/// Ids are how a failure is found in the server's own logs.
bool shows_request_field(std::string_view name) {
  return is_harmless_header(name) ||
         equals_any_ignoring_case(name, {"x-request-id", "x-correlation-id", "traceparent"});
}

void blot_out(std::string& text, const secret_list& secrets) {
  constexpr std::size_t shortest = 4;
  for (const std::string& secret : secrets) {
    std::string escaped;
    append_percent_encoded(escaped, secret);
    for (const std::string& form : {secret, percent_decode(secret), escaped}) {
      if (form.size() < shortest) continue;
      for (std::size_t at = 0; (at = text.find(form, at)) != std::string::npos; at += stars.size())
        text.replace(at, form.size(), stars);
      // What was kept of the text may end inside a long secret.
      constexpr std::size_t telling_start = 16;
      const std::size_t cut =
          form.size() > telling_start ? text.find(form.substr(0, telling_start)) : std::string::npos;
      if (cut != std::string::npos && form.starts_with(std::string_view(text).substr(cut)))
        text.replace(cut, std::string::npos, stars);
    }
  }
}

}  // namespace

std::string mask_text(std::string_view text) {
  secret_list ignored;
  return mask_and_list(without_hidden_values(text), ignored);
}

void mask_failure(metrics::failure_sample& sample) {
  for (std::string* text : {&sample.request, &sample.head, &sample.body})
    *text = without_hidden_values(*text);
  secret_list secrets;
  const std::size_t head_end = wire::find_head_end(sample.request);
  if (head_end > 0) mask_and_list(std::string_view(sample.request).substr(head_end), secrets);
  sample.request = mask_head(sample.request.substr(0, head_end > 0 ? head_end : std::string::npos), secrets,
                             shows_request_field);
  sample.head = mask_head(sample.head, secrets, shows_response_field);
  // Bytes that are no valid response may still hold field lines.
  if (sample.head.empty() && sample.body.starts_with("HTTP/"))
    mask_head(sample.body, secrets, shows_response_field);
  mask_and_list(sample.body, secrets);
  std::sort(secrets.begin(), secrets.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (std::string* text : {&sample.head, &sample.body, &sample.reason}) blot_out(*text, secrets);
  sample.reason = mask_text(sample.reason);
  sample.body = mask_text(sample.body);
  if (sample.body.size() > shown_body_size) sample.body.replace(shown_body_size, std::string::npos, "...");
}

}  // namespace cowrk::app
