#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "net/tls.hpp"
#include "net/tls_records.hpp"

namespace cowrk::test {

/// OpenSSL's end of one connection, in memory.
class tls_server {
 public:
  /// `suite` is one of TLS 1.3. A server that is given `earlier` accepts that one's tickets.
  explicit tls_server(const std::string& suite, const tls_server* earlier = nullptr) {
    if (earlier != nullptr) {
      SSL_CTX_up_ref(earlier->context_.get());
      context_.reset(earlier->context_.get());
    } else {
      context_.reset(SSL_CTX_new(TLS_server_method()));
      use_new_certificate();
      SSL_CTX_set_ciphersuites(context_.get(), suite.c_str());
      SSL_CTX_set_keylog_callback(context_.get(), [](const SSL* connection, const char* line) {
        static_cast<net::traffic_secrets*>(SSL_get_app_data(connection))->note(line);
      });
    }
    connection_.reset(SSL_new(context_.get()));
    SSL_set_app_data(get(), &secrets_);
    SSL_set_bio(get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(get());
  }

  [[nodiscard]] SSL* get() const { return connection_.get(); }

  /// Gives the application data in the client's `bytes`.
  std::string read(std::string_view bytes) {
    BIO_write(SSL_get_rbio(get()), bytes.data(), static_cast<int>(bytes.size()));
    std::string data;
    std::string piece(16384, 0);
    for (std::size_t size = 0; SSL_read_ex(get(), piece.data(), piece.size(), &size) == 1;)
      data.append(piece, 0, size);
    if (SSL_get_error(get(), 0) == SSL_ERROR_SSL) problem = net::take_tls_reason();
    return data;
  }

  /// Gives all that it has to send, with `data` at the end.
  [[nodiscard]] std::string write(std::string_view data = {}) const {
    if (!data.empty()) SSL_write(get(), data.data(), static_cast<int>(data.size()));
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(get())), 0);
    BIO_read(SSL_get_wbio(get()), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  /// For records that OpenSSL would not write.
  [[nodiscard]] net::record_key first_key() const {
    const SSL_CIPHER* const suite = SSL_get_current_cipher(get());
    return {{EVP_get_cipherbynid(SSL_CIPHER_get_cipher_nid(suite)), SSL_CIPHER_get_handshake_digest(suite)},
            secrets_.server};
  }

  /// Why it has given the connection up.
  std::string problem;

 private:
  void use_new_certificate() const {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), nullptr);
    SSL_CTX_use_certificate(context_.get(), certificate.get());
    SSL_CTX_use_PrivateKey(context_.get(), key.get());
  }

  net::traffic_secrets secrets_;
  std::unique_ptr<SSL_CTX, net::tls_free> context_;
  std::unique_ptr<SSL, net::tls_free> connection_;
};

}  // namespace cowrk::test
