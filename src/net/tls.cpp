#include "net/tls.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cstring>

#include "core/errors.hpp"
#include "net/tls_ciphers.hpp"
#include "net/url.hpp"
#include "text/strings.hpp"

namespace cowrk::net {
namespace {

constexpr std::size_t largest_record = 16384;

/// The reason for the oldest queued failure. The queue is left empty.
std::string take_reason() {
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return describe_errno(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "protocol error";
}

void require(long succeeded, std::string_view flag, std::string_view value) {
  if (succeeded != 1) fail("{}: cannot use {}: {}", flag, quote(value), take_reason());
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
         take_reason());
  }
}

/// Says whom the certificate must name. Only a host name is also sent (RFC 6066).
void set_server_name(SSL* connection, std::string_view host) {
  const std::string name = name_for_tls(host);
  X509_VERIFY_PARAM* const expected = SSL_get0_param(connection);
  if (X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()) == 1) return;
  SSL_set_tlsext_host_name(connection, name.c_str());
  SSL_set1_host(connection, name.c_str());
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

std::vector<std::string> split_tls_list(std::string_view list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find_first_of(":,; "));
    if (!name.empty()) names.emplace_back(name);
    list.remove_prefix(std::min(list.size(), name.size() + 1));
  }
  return names;
}

std::string name_for_tls(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.size() > 1 && host.ends_with('.')) host.remove_suffix(1);
  std::string name(without_zone(host));
  // The resolver takes short forms such as 127.1 for addresses too.
  std::array<char, INET_ADDRSTRLEN> full{};
  if (in_addr address{}; inet_aton(name.c_str(), &address) != 0)
    name = inet_ntop(AF_INET, &address, full.data(), full.size());
  return name;
}

struct tls_client::callbacks {
  static int read(BIO* bio, char* into, std::size_t size, std::size_t* count) {
    std::string_view& input = static_cast<tls_client*>(BIO_get_data(bio))->input_;
    BIO_clear_retry_flags(bio);
    if (input.empty()) BIO_set_retry_read(bio);
    *count = input.copy(into, size);
    input.remove_prefix(*count);
    return *count > 0 ? 1 : 0;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    static_cast<tls_client*>(BIO_get_data(bio))->output_.append(bytes, size);
    *count = size;
    return 1;
  }

  static int keep_session(SSL* connection, SSL_SESSION* session) {
    static_cast<tls_client*>(SSL_get_app_data(connection))->session_.reset(session);
    return 1;
  }

  /// A memory BIO that reads the executor's buffer in place, where OpenSSL's own would copy it first.
  static const BIO_METHOD* memory() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "cowrk memory");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made,
                        [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }
};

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
  if (context == nullptr) fail("cannot set up TLS: {}", take_reason());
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
    SSL_CTX_sess_set_new_cb(context, tls_client::callbacks::keep_session);
  }
}

void tls_client::start(const tls_peer& peer) {
  finish();
  connection_.reset(SSL_new(context_.context_.get()));
  SSL* const connection = connection_.get();
  BIO* const bio = connection != nullptr ? BIO_new(callbacks::memory()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(connection, bio, bio);
  SSL_set_app_data(connection, this);
  SSL_set_connect_state(connection);
  constexpr std::array<unsigned char, 3> http2{2, 'h', '2'};
  if (peer.offers_http2) SSL_set_alpn_protos(connection, http2.data(), http2.size());
  if (session_) SSL_set_session(connection, session_.get());

  const tls_options& options = context_.options_;
  SSL_set_verify(connection, options.verifies(peer.is_loopback) ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  set_server_name(connection, options.server_name.empty() ? peer.host : options.server_name);
  ERR_clear_error();
}

error tls_client::failure(int returned) const {
  const int kind = SSL_get_error(connection_.get(), returned);
  if (kind == SSL_ERROR_WANT_READ) return {};
  if (kind == SSL_ERROR_ZERO_RETURN) return errors::connection_closed;
  const std::string reason = take_reason();
  return named_error(fmt::format("tls {}", certificate_problem().empty() ? reason : certificate_problem()));
}

std::string_view tls_client::certificate_problem() const {
  const long verdict = connection_ ? SSL_get_verify_result(connection_.get()) : X509_V_OK;
  return verdict == X509_V_OK ? "" : X509_verify_cert_error_string(verdict);
}

tls_terms tls_client::terms() const {
  SSL* const connection = connection_.get();
  const auto id = static_cast<int>(SSL_get_negotiated_group(connection));
  const char* const group = id != NID_undef ? SSL_group_to_name(connection, id) : nullptr;
  return {SSL_get_version(connection), SSL_CIPHER_standard_name(SSL_get_current_cipher(connection)),
          group != nullptr ? group : ""};
}

result<bool> tls_client::handshake(std::string_view input) {
  input_ = input;
  const int returned = SSL_do_handshake(connection_.get());
  if (returned == 1) early_input_ = input_;
  input_ = {};
  if (returned == 1) return true;
  if (const error problem = failure(returned)) return problem;
  return false;
}

bool tls_client::resumed() const { return SSL_session_reused(connection_.get()) == 1; }

bool tls_client::agreed_on_http2() const {
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(connection_.get(), &protocol, &size);
  return size == 2 && std::memcmp(protocol, "h2", 2) == 0;
}

bool tls_client::is_handshaking() const noexcept { return !ended_ && SSL_in_init(connection_.get()) == 1; }

bool tls_client::encrypt(std::string_view plaintext) {
  std::size_t written = 0;
  if (SSL_write_ex(connection_.get(), plaintext.data(), plaintext.size(), &written) == 1) return true;
  const error problem = failure(0);
  if (!ended_) ended_ = problem;
  return static_cast<bool>(ended_);
}

std::string_view tls_client::decrypt(std::string_view input) {
  std::string joined;
  if (has_early_input()) input = joined = std::exchange(early_input_, {}).append(input);
  input_ = input;
  std::string& plaintext = context_.plaintext_;
  // A record that was begun earlier may end in this input.
  plaintext.resize(std::max(plaintext.size(), input.size() + 2 * largest_record));
  std::size_t size = 0;
  while (!input_.empty() && !ended_) {
    std::size_t count = 0;
    if (SSL_read_ex(connection_.get(), &plaintext[size], plaintext.size() - size, &count) != 1)
      ended_ = failure(0);
    size += count;
  }
  input_ = {};
  return std::string_view(plaintext).substr(0, size);
}

std::string_view tls_client::take_output() {
  in_flight_.swap(output_);
  output_.clear();
  return in_flight_;
}

void tls_client::say_goodbye() {
  if (!ended_ && SSL_is_init_finished(connection_.get()) == 1 && SSL_shutdown(connection_.get()) < 0)
    ERR_clear_error();
}

void tls_client::finish() noexcept {
  connection_.reset();
  early_input_.clear();
  output_.clear();
  ended_ = {};
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace cowrk::net
