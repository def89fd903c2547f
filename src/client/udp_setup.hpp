#pragma once

#include "io/datagram_socket.hpp"
#include "net/address.hpp"

namespace cowrk::client {

/// A socket that is connected to `remote`, and bound to `local` if that is given. A failure also sets errno.
task<result<io::datagram_socket>> open_udp_socket(io::executor& loop, const net::address& remote,
                                                  io::address_view local);

/// Whether `server` is on this machine, and a socket is bound to it. Nothing is sent.
bool has_udp_listener(const net::address& server);

/// Returns 0, or an errno value if it is known that no datagram can reach a server there.
/// A port on another machine is taken to be open, since only sending to it could tell.
task<int> probe_udp(io::executor& loop, const net::address& remote, io::address_view local);

/// Why a request of that size cannot be sent. Empty if it can.
std::string refusal_of_datagram(std::size_t size);

}  // namespace cowrk::client
