#include "secrets/credentials.hpp"

#include "net/url.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::secrets {
namespace {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains_ignoring_case(text, part); });
}

}  // namespace

bool is_credential_header(std::string_view name) {
  return contains_any(name, {"auth", "cookie", "token", "secret", "key", "password", "session", "jwt",
                             "signature", "credential"});
}

bool is_harmless_header(std::string_view name) {
  return equals_any_ignoring_case(trim(name), {"accept",
                                               "accept-charset",
                                               "accept-encoding",
                                               "accept-language",
                                               "cache-control",
                                               "connection",
                                               "content-encoding",
                                               "content-language",
                                               "content-length",
                                               "content-type",
                                               "expect",
                                               "grpc-timeout",
                                               "host",
                                               "if-modified-since",
                                               "keep-alive",
                                               "origin",
                                               "pragma",
                                               "priority",
                                               "range",
                                               "te",
                                               "transfer-encoding",
                                               "upgrade",
                                               "user-agent"});
}

bool is_credential_parameter(std::string_view encoded_name) {
  const std::string name = percent_decode(encoded_name);
  if (equals_any_ignoring_case(name, {"author", "keyword", "keywords", "design"})) return false;
  return contains_any(
             name, {"auth", "cookie", "token", "secret", "key", "pass", "pwd", "sig", "sess", "cred", "jwt",
                    "hmac", "bearer", "assertion", "ticket", "saml", "verifier", "username", "user_name"}) ||
         equals_any_ignoring_case(name, {"code", "sid", "pw", "pin", "otp", "sas", "appid", "access", "user",
                                         "login", "psw", "hash", "mac"});
}

bool is_credential_field(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return !is_alphanumeric(c); });
  return contains_any(letters, {"token", "secret", "password", "passwd", "passphrase", "apikey", "privatekey",
                                "accesskey", "credential", "session", "sessid", "cookie", "authorization",
                                "jwt", "signature", "csrf"}) ||
         letters.ends_with("auth") ||
         equals_any_ignoring_case(letters, {"pw", "pwd", "pass", "sid", "otp", "pin"});
}

bool is_distinctive(std::string_view value) {
  if (net::is_absolute_url(percent_decode(value.substr(0, 16)))) return false;
  const auto is_letter = [](char c) { return is_alphanumeric(c) && !is_digit(c); };
  return value.size() >= 16 ||
         (value.size() >= 6 && std::ranges::any_of(value, is_digit) && std::ranges::any_of(value, is_letter));
}

bool holds_credential(std::string_view value) {
  const std::string text = percent_decode(value);
  if (text.starts_with("eyJ") || contains_any(text, {"password\"", "secret\"", "token\""}) ||
      net::mask_password(text) != text)
    return true;
  std::string_view rest = text;
  for (std::size_t at = 0; (at = rest.find_first_of("?&")) != std::string_view::npos;) {
    rest.remove_prefix(at + 1);
    const std::size_t end = rest.find_first_of("=?&");
    if (end != std::string_view::npos && rest[end] == '=' && is_credential_parameter(rest.substr(0, end)))
      return true;
  }
  return false;
}

}  // namespace cowrk::secrets
