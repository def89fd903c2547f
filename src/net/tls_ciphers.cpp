#include "net/tls_ciphers.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <set>

#include "core/errors.hpp"
#include "net/tls.hpp"
#include "text/strings.hpp"

namespace cowrk::net {
namespace {

using name_set = std::set<std::string, std::less<>>;

/// OpenSSL's names for the suites that a handshake would offer.
name_set offered_suites(SSL_CTX* context, bool in_any_version) {
  const std::unique_ptr<SSL, tls_free> connection(SSL_new(context));
  if (!connection) throw std::bad_alloc();
  if (in_any_version) {
    SSL_set_min_proto_version(connection.get(), 0);
    SSL_set_max_proto_version(connection.get(), 0);
  }
  name_set names;
  STACK_OF(SSL_CIPHER)* const suites = SSL_get1_supported_ciphers(connection.get());
  for (int i = 0; i < sk_SSL_CIPHER_num(suites); ++i)
    names.emplace(SSL_CIPHER_get_name(sk_SSL_CIPHER_value(suites, i)));
  sk_SSL_CIPHER_free(suites);
  return names;
}

/// One entry of the list.
struct cipher_rule {
  explicit cipher_rule(std::string_view entry) : typed(entry) {
    action = entry.substr(0, entry.find_first_not_of("!+-"));
    name = entry.substr(action.size());
    if (const std::string_view own = OPENSSL_cipher_name(name.c_str()); own != "(NONE)") name = own;
  }

  /// Only TLS 1.3's suites have IANA's names in OpenSSL too.
  [[nodiscard]] bool is_modern() const { return name.starts_with("TLS_"); }
  [[nodiscard]] bool adds() const { return action.empty() && !name.starts_with('@'); }

  [[noreturn]] void refuse() const {
    ERR_clear_error();
    fail("--ciphers: cannot use {}; `openssl ciphers -s -stdname` lists the suites that can be offered",
         quote(typed));
  }

  std::string typed;
  /// OpenSSL's sign for removing or moving suites, if any.
  std::string action;
  std::string name;
};

/// OpenSSL passes over what it does not know or may not offer, as long as anything else is left.
void require_usable(SSL_CTX* context, const cipher_rule& rule, const std::string& security_level) {
  if (!rule.adds()) {
    if (rule.is_modern()) rule.refuse();
    return;
  }
  const bool known = rule.is_modern()
                         ? SSL_CTX_set_ciphersuites(context, rule.name.c_str()) == 1
                         : SSL_CTX_set_cipher_list(context, (rule.name + security_level).c_str()) == 1;
  const name_set offered = known ? offered_suites(context, true) : name_set();
  const auto is_meant = [&](const std::string& suite) {
    return rule.is_modern() ? suite == rule.name : !suite.starts_with("TLS_");
  };
  if (std::none_of(offered.begin(), offered.end(), is_meant)) rule.refuse();
}

}  // namespace

void set_ciphers(SSL_CTX* context, std::string_view list, std::string_view version) {
  const std::vector<std::string> entries = split_tls_list(list);
  const std::vector<cipher_rule> rules(entries.begin(), entries.end());
  std::string security_level;
  for (const cipher_rule& rule : rules) {
    const std::size_t at = rule.name.find("@SECLEVEL=");
    if (at != std::string::npos) security_level = ':' + rule.name.substr(at);
  }
  // OpenSSL keeps TLS 1.3's suites apart from the older ones, and would use a version that the list lacks.
  std::vector<std::string> modern;
  std::vector<std::string> older;
  for (const cipher_rule& rule : rules) {
    require_usable(context, rule, security_level);
    (rule.is_modern() ? modern : older).push_back(rule.action + rule.name);
  }
  if (version.empty()) {
    if (modern.empty()) SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
    if (older.empty()) SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  }
  const bool taken = SSL_CTX_set_ciphersuites(context, join(modern, ":").c_str()) == 1 &&
                     (older.empty() || SSL_CTX_set_cipher_list(context, join(older, ":").c_str()) == 1);
  const bool lacks_version = !version.empty() && (version == "1.3" ? modern : older).empty();
  if (!taken || lacks_version || offered_suites(context, false).empty()) {
    ERR_clear_error();
    fail("--ciphers: {} has no suite for TLS{}{}; `openssl ciphers -v` gives each suite's version",
         quote(list), version.empty() ? "" : " ", version);
  }
}

}  // namespace cowrk::net
