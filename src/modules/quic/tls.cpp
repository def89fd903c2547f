#include "modules/quic/tls.hpp"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <ngtcp2/ngtcp2_crypto_gnutls.h>

#include <climits>
#include <cstdlib>
#include <map>
#include <sstream>

#include "core/errors.hpp"
#include "modules/quic/versions.hpp"
#include "text/strings.hpp"

namespace cowrk::quic {
namespace {

/// GnuTLS only reads it, although its types do not say so.
constinit std::array server_purpose = std::to_array(GNUTLS_KP_TLS_WWW_SERVER);

void require(int returned, std::string_view flag, std::string_view file) {
  if (returned < 0) fail("{}: cannot use '{}' for HTTP/3: {}", flag, file, gnutls_strerror(returned));
}

const std::map<std::string, gnutls_cipher_algorithm_t>& suites() {
  static const std::map<std::string, gnutls_cipher_algorithm_t> all{
      {"TLS_AES_128_GCM_SHA256", GNUTLS_CIPHER_AES_128_GCM},
      {"TLS_AES_256_GCM_SHA384", GNUTLS_CIPHER_AES_256_GCM},
      {"TLS_CHACHA20_POLY1305_SHA256", GNUTLS_CIPHER_CHACHA20_POLY1305},
      {"TLS_AES_128_CCM_SHA256", GNUTLS_CIPHER_AES_128_CCM}};
  return all;
}

std::string group_priorities(const std::vector<std::string>& names) {
  if (names.empty()) return ":+GROUP-X25519:+GROUP-SECP256R1:+GROUP-SECP384R1:+GROUP-SECP521R1";
  static const std::map<std::string, std::string> synonyms{
      {"P-256", "SECP256R1"}, {"prime256v1", "SECP256R1"}, {"P-384", "SECP384R1"}, {"P-521", "SECP521R1"}};
  std::string text;
  for (const std::string& typed : names) {
    const std::string& name = synonyms.contains(typed) ? synonyms.at(typed) : typed;
    if (gnutls_group_get_id(name.c_str()) == GNUTLS_GROUP_INVALID)
      fail("--groups: HTTP/3 does not have all of these; write it like X25519:P-256");
    text += ":+GROUP-" + name;
  }
  return text;
}

std::string priorities_for(const wire::quic_settings& settings) {
  std::string text = "%DISABLE_TLS13_COMPAT_MODE:NORMAL:-VERS-ALL:+VERS-TLS1.3:-GROUP-ALL" +
                     group_priorities(settings.groups) + ":-CIPHER-ALL";
  if (settings.cipher_suites.empty()) return text + ":+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305";
  for (const std::string& suite : settings.cipher_suites) {
    if (!suites().contains(suite))
      fail("--ciphers: HTTP/3 takes only TLS 1.3's suites, such as TLS_AES_128_GCM_SHA256");
    text.append(":+").append(gnutls_cipher_get_name(suites().at(suite)));
  }
  return text;
}

void trust_as_openssl_does(gnutls_certificate_credentials_t credentials) {
  const char* const file = secure_getenv("SSL_CERT_FILE");
  const char* const folders = secure_getenv("SSL_CERT_DIR");
  if (file == nullptr || folders == nullptr) gnutls_certificate_set_x509_system_trust(credentials);
  if (file != nullptr) gnutls_certificate_set_x509_trust_file(credentials, file, GNUTLS_X509_FMT_PEM);
  std::istringstream list(folders != nullptr ? folders : "");
  for (std::string folder; std::getline(list, folder, ':');)
    gnutls_certificate_set_x509_trust_dir(credentials, folder.c_str(), GNUTLS_X509_FMT_PEM);
}

bool is_ip_address(const std::string& name) {
  in6_addr any{};
  return inet_pton(AF_INET, name.c_str(), &any) == 1 || inet_pton(AF_INET6, name.c_str(), &any) == 1;
}

}  // namespace

tls_configuration::tls_configuration(wire::quic_settings given) : settings(std::move(given)) {
  gnutls_certificate_credentials_t made = nullptr;
  if (gnutls_certificate_allocate_credentials(&made) != 0) throw std::bad_alloc();
  credentials.reset(made);
  if (const std::string& file = settings.ca_file; !file.empty()) {
    require(gnutls_certificate_set_x509_trust_file(made, file.c_str(), GNUTLS_X509_FMT_PEM), "--cacert",
            file);
  } else if (settings.verify) {
    trust_as_openssl_does(made);
  }
  if (const std::string& file = settings.certificate_file; !file.empty()) {
    const std::string& key = settings.key_file.empty() ? file : settings.key_file;
    require(gnutls_certificate_set_x509_key_file(made, file.c_str(), key.c_str(), GNUTLS_X509_FMT_PEM),
            "--cert", file);
  }
  gnutls_priority_t chosen = nullptr;
  const std::string text = priorities_for(settings);
  require(gnutls_priority_init(&chosen, text.c_str(), nullptr), "--ciphers", text);
  priorities.reset(chosen);
}

tls_session::tls_session(const tls_configuration& shared, const wire::quic_peer& peer,
                         wire::quic_resumption& past)
    : name_(peer.name),
      past_(past),
      offers_early_data_(shared.settings.sends_early_data && !past.ticket.empty()) {
  // As OpenSSL does, it shows its certificate whatever authorities the server names.
  const unsigned flags = GNUTLS_CLIENT | GNUTLS_KEY_SHARE_TOP | GNUTLS_FORCE_CLIENT_CERT |
                         GNUTLS_NO_END_OF_EARLY_DATA | (offers_early_data_ ? GNUTLS_ENABLE_EARLY_DATA : 0);
  gnutls_session_t session = nullptr;
  if (gnutls_init(&session, flags) != 0) throw std::bad_alloc();
  session_.reset(session);
  link_ = {
      [](ngtcp2_crypto_conn_ref* link) { return static_cast<tls_session*>(link->user_data)->connection_; },
      this};
  gnutls_session_set_ptr(session, &link_);
  gnutls_priority_set(session, shared.priorities.get());
  if (ngtcp2_crypto_gnutls_configure_client_session(session) != 0) throw std::bad_alloc();
  gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, shared.credentials.get());
  std::array<unsigned char, 2> http3{'h', '3'};
  const gnutls_datum_t protocol{http3.data(), http3.size()};
  gnutls_alpn_set_protocols(session, &protocol, 1, GNUTLS_ALPN_MANDATORY);
  if (!name_.empty() && !is_ip_address(name_))
    gnutls_server_name_set(session, GNUTLS_NAME_DNS, name_.data(), name_.size());
  expected_ = {{{GNUTLS_DT_DNS_HOSTNAME, reinterpret_cast<unsigned char*>(name_.data()), 0},
                {GNUTLS_DT_KEY_PURPOSE_OID, reinterpret_cast<unsigned char*>(server_purpose.data()), 0}}};
  if (peer.is_verified) gnutls_session_set_verify_cert2(session, expected_.data(), expected_.size(), 0);
  if (!shared.settings.resume) return;
  gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_NEW_SESSION_TICKET, GNUTLS_HOOK_POST,
                                     keep_ticket);
  if (!past.ticket.empty() && gnutls_session_set_data(session, past.ticket.data(), past.ticket.size()) != 0)
    offers_early_data_ = false;
}

void tls_session::attach_to(ngtcp2_conn* connection) {
  connection_ = connection;
  ngtcp2_conn_set_tls_native_handle(connection, session_.get());
  if (offers_early_data_) offers_early_data_ = use_early_parameters(connection, past_.transport_parameters);
}

int tls_session::keep_ticket(gnutls_session_t session, unsigned /*type*/, unsigned /*when*/,
                             unsigned /*is_incoming*/, const gnutls_datum_t* /*message*/) {
  const auto* const link = static_cast<ngtcp2_crypto_conn_ref*>(gnutls_session_get_ptr(session));
  const auto& self = *static_cast<tls_session*>(link->user_data);
  gnutls_datum_t ticket{};
  if (gnutls_session_get_data2(session, &ticket) != 0) return 0;
  self.past_ = {{ticket.data, ticket.data + ticket.size}, early_parameters_of(self.connection_)};
  gnutls_free(ticket.data);
  return 0;
}

std::string tls_session::cipher() const {
  for (const auto& [name, algorithm] : suites()) {
    if (algorithm == gnutls_cipher_get(session_.get())) return name;
  }
  return {};
}

std::string tls_session::group() const {
  const char* const own = gnutls_group_get_name(gnutls_group_get(session_.get()));
  std::string name = own != nullptr ? own : "";
  for (char& c : name) c = to_lower(c);
  return name;
}

/// In OpenSSL's words, so that a cause has one name over every version of HTTP.
std::string tls_session::certificate_problem() const {
  const unsigned verdict = gnutls_session_get_verify_cert_status(session_.get());
  if (verdict == 0 || verdict == UINT_MAX) return {};
  if ((verdict & GNUTLS_CERT_SIGNER_NOT_FOUND) != 0) return "unable to get local issuer certificate";
  if ((verdict & GNUTLS_CERT_EXPIRED) != 0) return "certificate has expired";
  if ((verdict & GNUTLS_CERT_NOT_ACTIVATED) != 0) return "certificate is not yet valid";
  if ((verdict & GNUTLS_CERT_PURPOSE_MISMATCH) != 0) return "unsuitable certificate purpose";
  if ((verdict & GNUTLS_CERT_UNEXPECTED_OWNER) == 0) return "certificate verify failed";
  return is_ip_address(name_) ? "ip address mismatch" : "hostname mismatch";
}

std::string alert_problem(std::uint64_t alert) {
  const char* const name = gnutls_alert_get_strname(static_cast<gnutls_alert_description_t>(alert & 0xffU));
  constexpr std::string_view prefix = "GNUTLS_A_";
  return fmt::format("tls alert {}", name != nullptr ? name + prefix.size() : "unknown");
}

}  // namespace cowrk::quic
