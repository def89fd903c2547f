#pragma once

#include <ngtcp2/ngtcp2.h>

#include <array>
#include <cstring>
#include <string>

// Everything that differs between ngtcp2 0.12 and 1.x.
namespace cowrk::quic {

#if NGTCP2_VERSION_NUM >= 0x010000

using close_reason = ngtcp2_ccerr;
inline constexpr auto closed_by_application = NGTCP2_CCERR_TYPE_APPLICATION;
inline constexpr auto closed_by_transport = NGTCP2_CCERR_TYPE_TRANSPORT;
inline constexpr ngtcp2_duration no_keep_alive = UINT64_MAX;
using connection_figures = ngtcp2_conn_info;

inline close_reason close_reason_of(ngtcp2_conn* connection) { return *ngtcp2_conn_get_ccerr(connection); }
inline void read_figures(ngtcp2_conn* connection, connection_figures& into) {
  ngtcp2_conn_get_conn_info(connection, &into);
}
inline void reset_stream(ngtcp2_conn* connection, std::int64_t stream, std::uint64_t code) {
  ngtcp2_conn_shutdown_stream(connection, 0, stream, code);
}
inline int reject_early_data(ngtcp2_conn* connection) {
  return ngtcp2_conn_tls_early_data_rejected(connection);
}

inline std::string early_parameters_of(ngtcp2_conn* connection) {
  std::array<std::uint8_t, 256> bytes{};
  const ngtcp2_ssize size = ngtcp2_conn_encode_0rtt_transport_params(connection, bytes.data(), bytes.size());
  return {bytes.begin(), bytes.begin() + std::max<ngtcp2_ssize>(size, 0)};
}
inline bool use_early_parameters(ngtcp2_conn* connection, const std::string& kept) {
  return ngtcp2_conn_decode_and_set_0rtt_transport_params(
             connection, reinterpret_cast<const std::uint8_t*>(kept.data()), kept.size()) == 0;
}

#else

using close_reason = ngtcp2_connection_close_error;
inline constexpr auto closed_by_application = NGTCP2_CONNECTION_CLOSE_ERROR_CODE_TYPE_APPLICATION;
inline constexpr auto closed_by_transport = NGTCP2_CONNECTION_CLOSE_ERROR_CODE_TYPE_TRANSPORT;
inline constexpr ngtcp2_duration no_keep_alive = 0;
using connection_figures = ngtcp2_conn_stat;

inline close_reason close_reason_of(ngtcp2_conn* connection) {
  close_reason reason{};
  ngtcp2_conn_get_connection_close_error(connection, &reason);
  return reason;
}
inline void read_figures(ngtcp2_conn* connection, connection_figures& into) {
  ngtcp2_conn_get_conn_stat(connection, &into);
}
inline void reset_stream(ngtcp2_conn* connection, std::int64_t stream, std::uint64_t code) {
  ngtcp2_conn_shutdown_stream(connection, stream, code);
}
inline int reject_early_data(ngtcp2_conn* connection) { return ngtcp2_conn_early_data_rejected(connection); }

/// Only the numbers among them are read again.
inline std::string early_parameters_of(ngtcp2_conn* connection) {
  return {reinterpret_cast<const char*>(ngtcp2_conn_get_remote_transport_params(connection)),
          sizeof(ngtcp2_transport_params)};
}
inline bool use_early_parameters(ngtcp2_conn* connection, const std::string& kept) {
  ngtcp2_transport_params parameters{};
  std::memcpy(&parameters, kept.data(), sizeof parameters);
  ngtcp2_conn_set_early_remote_transport_params(connection, &parameters);
  return true;
}

#endif

}  // namespace cowrk::quic
