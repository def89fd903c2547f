#pragma once

#include "net/address.hpp"
#include "system/descriptor.hpp"

// Servers' sockets. They are descriptors, because they pass between threads and processes.
namespace cowrk::net {

/// A listening socket. With `shared`, other sockets may listen on the same port.
descriptor listen_on(const address& local, bool shared);

/// While it is corked, a socket sends only full segments.
void set_cork(int fd, bool corked);

}  // namespace cowrk::net
