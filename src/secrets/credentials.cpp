#include "secrets/credentials.hpp"

#include <array>
#include <bit>

#include "net/url.hpp"
#include "text/byte_search.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::secrets {
namespace {

/// Words that are looked for all at once, in any case.
template <std::size_t Count>
class word_list {
 public:
  template <class... Words>
  consteval explicit word_list(Words... words) : words_{words...} {
    static_assert(Count <= 32);
    for (std::size_t word = 0; word < Count; ++word) {
      for (std::size_t i = 0; i < with_letter_.size(); ++i)
        with_letter_[i][slot_of(words_[word][i])] |= 1U << word;
    }
  }

  [[nodiscard]] bool has_one_in(std::string_view text) const {
    for (; text.size() >= with_letter_.size(); text.remove_prefix(1)) {
      std::uint32_t fitting = with_letter_[0][slot_of(text[0])] & with_letter_[1][slot_of(text[1])] &
                              with_letter_[2][slot_of(text[2])];
      for (; fitting != 0; fitting &= fitting - 1) {
        const std::string_view word = words_[std::countr_zero(fitting)];
        if (equals_ignoring_case(text.substr(0, word.size()), word)) return true;
      }
    }
    return false;
  }

 private:
  /// The same for both cases of a letter.
  static constexpr std::size_t slot_of(unsigned char letter) { return letter % 32U; }

  std::array<std::string_view, Count> words_;
  /// For each of the first three places and each letter, a bit for each word that has it there.
  std::array<std::array<std::uint32_t, 32>, 3> with_letter_{};
};

template <class... Words>
word_list(Words...) -> word_list<sizeof...(Words)>;

constexpr word_list header_words("auth", "cookie", "token", "secret", "key", "password", "session", "jwt",
                                 "signature", "credential");
constexpr word_list parameter_words("auth", "cookie", "token", "secret", "key", "pass", "pwd", "sig", "sess",
                                    "cred", "jwt", "hmac", "bearer", "assertion", "ticket", "saml",
                                    "verifier", "username", "user_name");
constexpr word_list field_words("token", "secret", "password", "passwd", "passphrase", "apikey", "privatekey",
                                "accesskey", "credential", "session", "sessid", "cookie", "authorization",
                                "jwt", "signature", "csrf");
constexpr word_list json_key_ends("password\"", "secret\"", "token\"");

}  // namespace

bool is_credential_header(std::string_view name) { return header_words.has_one_in(name); }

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
  if (parameter_words.has_one_in(name))
    return !equals_any_ignoring_case(name, {"author", "keyword", "keywords", "design"});
  return equals_any_ignoring_case(name, {"code", "sid", "pw", "pin", "otp", "sas", "appid", "access", "user",
                                         "login", "psw", "hash", "mac"});
}

bool is_credential_field(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return !is_alphanumeric(c); });
  return field_words.has_one_in(letters) || letters.ends_with("auth") ||
         equals_any_ignoring_case(letters, {"pw", "pwd", "pass", "sid", "otp", "pin"});
}

bool is_distinctive(std::string_view value) {
  if (net::is_absolute_url(percent_decode(value.substr(0, 16)))) return false;
  const auto is_letter = [](char c) { return is_alphanumeric(c) && !is_digit(c); };
  return value.size() >= 16 ||
         (value.size() >= 6 && std::ranges::any_of(value, is_digit) && std::ranges::any_of(value, is_letter));
}

bool holds_credential(std::string_view value) {
  if (first_of(value, "%\"@?&") == value.size()) return value.starts_with("eyJ");
  const std::string text = percent_decode(value);
  if (text.starts_with("eyJ") || json_key_ends.has_one_in(text) || net::mask_password(text) != text)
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
