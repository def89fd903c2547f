#pragma once

#include "client/options.hpp"
#include "io/datagram_socket.hpp"
#include "wire/http3/quic_connection.hpp"

namespace cowrk::client {

/// Throws a setup_error if the TLS flags do not suit HTTP/3, or cowrk was built without it.
std::unique_ptr<wire::quic_client> make_quic_client(const options& run);

/// A UDP socket that is connected to `remote`. A failure also sets errno.
task<result<io::datagram_socket>> open_quic_socket(io::executor& loop, const net::address& remote,
                                                   io::address_view local);

/// Begins a handshake, and hangs up at the first answer. Gives 0 or an errno value.
task<int> probe_quic(io::executor& loop, const net::address& remote, io::address_view local,
                     time_point deadline);

}  // namespace cowrk::client
