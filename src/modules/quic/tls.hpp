#pragma once

#include <gnutls/gnutls.h>
#include <ngtcp2/ngtcp2_crypto.h>

#include <array>

#include "wire/http3/quic_connection.hpp"

// ngtcp2 works with GnuTLS, so the TLS flags are carried out a second time here.
namespace cowrk::quic {

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

/// One thread's certificates and choice of algorithms.
struct tls_configuration {
  /// Throws a setup_error that names the flag at fault.
  explicit tls_configuration(wire::quic_settings given);

  wire::quic_settings settings;
  owned<gnutls_certificate_credentials_t> credentials{nullptr, gnutls_certificate_free_credentials};
  owned<gnutls_priority_t> priorities{nullptr, gnutls_priority_deinit};
};

/// The handshake of one connection. It must not move.
class tls_session {
 public:
  tls_session(const tls_configuration& shared, const wire::quic_peer& peer, wire::quic_resumption& past);

  void attach_to(ngtcp2_conn* connection);

  void forget_ticket() { past_ = {}; }

  [[nodiscard]] bool offers_early_data() const noexcept { return offers_early_data_; }
  [[nodiscard]] bool is_resumed() const { return gnutls_session_is_resumed(session_.get()) != 0; }
  [[nodiscard]] bool has_accepted_early_data() const {
    return (gnutls_session_get_flags(session_.get()) & GNUTLS_SFLAGS_EARLY_DATA) != 0;
  }
  [[nodiscard]] std::string cipher() const;
  [[nodiscard]] std::string group() const;
  /// After the handshake has failed on our side. Empty if the certificate was not the reason.
  [[nodiscard]] std::string certificate_problem() const;

 private:
  static int keep_ticket(gnutls_session_t session, unsigned type, unsigned when, unsigned is_incoming,
                         const gnutls_datum_t* message);

  std::string name_;
  wire::quic_resumption& past_;
  bool offers_early_data_;
  /// What the certificate must be for. The session points here.
  std::array<gnutls_typed_vdata_st, 2> expected_{};
  ngtcp2_conn* connection_ = nullptr;
  ngtcp2_crypto_conn_ref link_{};
  owned<gnutls_session_t> session_{nullptr, gnutls_deinit};
};

std::string alert_problem(std::uint64_t alert);

}  // namespace cowrk::quic
