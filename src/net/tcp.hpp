#pragma once

#include "io/socket.hpp"
#include "net/address.hpp"

namespace cowrk::net {

/// A non-blocking socket that is ready to connect to `remote`, bound to `local` if that is given.
result<descriptor> open_client_socket(const address& remote, const address* local);

/// Connects once, blocking for at most `timeout`, and hangs up. Returns 0 or an errno value.
int try_connect(const address& remote, const address* local, duration timeout);

/// Throws unless sockets can be bound to `local`.
void require_local_address(const address& local);

/// A listening socket. With `shared`, other sockets may listen on the same port.
descriptor listen_on(const address& local, bool shared);

/// While it is corked, a socket sends only full segments.
void set_cork(int fd, bool corked);

/// Whether the peer has yet to acknowledge bytes that were sent on `fd`.
bool has_unacknowledged_bytes(int fd);

}  // namespace cowrk::net
