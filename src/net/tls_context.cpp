// Turns the flags for TLS into OpenSSL's settings.

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "core/errors.hpp"
#include "net/tls.hpp"
#include "net/tls_ciphers.hpp"
#include "text/strings.hpp"

namespace cowrk::net {
namespace {

void require(long succeeded, std::string_view flag, std::string_view value) {
  if (succeeded != 1) fail("{}: cannot use {}: {}", flag, quote(value), take_tls_reason());
}

void set_version(SSL_CTX* context, const std::string& version) {
  constexpr std::array<std::string_view, 4> names{"1.0", "1.1", "1.2", "1.3"};
  for (int minor = 0; minor < 4; ++minor) {
    if (version != names.at(minor)) continue;
    SSL_CTX_set_min_proto_version(context, TLS1_VERSION + minor);
    SSL_CTX_set_max_proto_version(context, TLS1_VERSION + minor);
    // OpenSSL refuses the old versions' signatures at any higher level.
    if (minor < 2) SSL_CTX_set_security_level(context, 0);
    return;
  }
  fail("--tls-version: {} is not a version; choose from 1.0, 1.1, 1.2, 1.3", quote(version));
}

void set_identity(SSL_CTX* context, const tls_options& options) {
  // Otherwise OpenSSL would prompt for the pass phrase of an encrypted key, once a thread.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  const std::string& certificate = options.certificate_file;
  const std::string& key = options.key_file.empty() ? certificate : options.key_file;
  require(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()), "--cert", certificate);
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    fail("--key: cannot use {}: {}; give the certificate's own key, as unencrypted PEM", quote(key),
         take_tls_reason());
  }
}

/// Reading them takes far longer than a handshake, so all threads share one copy.
X509_STORE* system_authorities() {
  static X509_STORE* const store = [] {
    X509_STORE* made = X509_STORE_new();
    if (made == nullptr) throw std::bad_alloc();
    X509_STORE_set_default_paths(made);
    return made;
  }();
  return store;
}

/// OpenSSL would do the work even where it ignores the outcome.
int verify_if_asked(X509_STORE_CTX* chain, void* /*unused*/) {
  const auto* connection =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  return SSL_get_verify_mode(connection) == SSL_VERIFY_NONE ? 1 : X509_verify_cert(chain);
}

void set_groups(SSL_CTX* context, const std::string& list) {
  if (SSL_CTX_set1_groups_list(context, join(split_tls_list(list), ":").c_str()) == 1) return;
  ERR_clear_error();
  fail("--groups: cannot use {}; write it like X25519:P-256", quote(list));
}

}  // namespace

std::string take_tls_reason() {
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return describe_errno(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "protocol error";
}

std::vector<std::string> split_tls_list(std::string_view list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find_first_of(":,; "));
    if (!name.empty()) names.emplace_back(name);
    list.remove_prefix(std::min(list.size(), name.size() + 1));
  }
  return names;
}

void tls_free::operator()(ssl_ctx_st* context) const noexcept { SSL_CTX_free(context); }
void tls_free::operator()(ssl_session_st* session) const noexcept { SSL_SESSION_free(session); }
void tls_free::operator()(ssl_st* connection) const noexcept {
  // OpenSSL will not resume a session that it thinks was cut off.
  SSL_set_shutdown(connection, SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN);
  SSL_free(connection);
}

tls_context::tls_context(const tls_options& options)
    : context_(SSL_CTX_new(TLS_client_method())), options_(options) {
  SSL_CTX* const context = context_.get();
  if (context == nullptr) fail("cannot set up TLS: {}", take_tls_reason());
  SSL_CTX_set_read_ahead(context, 0);
  SSL_CTX_set_post_handshake_auth(context, 1);
  if (!options.version.empty()) set_version(context, options.version);
  if (!options.ciphers.empty()) set_ciphers(context, options.ciphers, options.version);
  if (!options.groups.empty()) set_groups(context, options.groups);
  if (!options.certificate_file.empty()) set_identity(context, options);
  if (!options.ca_file.empty()) {
    require(SSL_CTX_load_verify_locations(context, options.ca_file.c_str(), nullptr), "--cacert",
            options.ca_file);
  } else if (options.verify != verification::never) {
    SSL_CTX_set1_cert_store(context, system_authorities());
  }
  SSL_CTX_set_cert_verify_callback(context, verify_if_asked, nullptr);
  if (options.resume) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
    SSL_CTX_sess_set_new_cb(context, tls_client::keep_session);
  }
  SSL_CTX_set_keylog_callback(context, tls_client::keep_secret);
}

void tls_context::note_end_of_connection(std::uint64_t transfers) noexcept {
  short_connections_in_a_row_ = transfers < 200 ? short_connections_in_a_row_ + 1 : 0;
  // Most of the cost is OpenSSL's writing out the secrets, and without them the records stay its own.
  SSL_CTX_set_keylog_callback(context_.get(),
                              short_connections_in_a_row_ < 16 ? tls_client::keep_secret : nullptr);
}

}  // namespace cowrk::net
