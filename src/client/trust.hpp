#pragma once

#include "client/context.hpp"

// Which servers must prove who they are, and what becomes of a run if one cannot.
namespace cowrk::client {

/// Whether `url` names this machine, and so do the proxy and --connect-to.
bool is_on_loopback(const network_options& network, const net::url& url);

/// Whether `url` names this machine, and a connection to `remote` for it does not leave the machine either.
bool stays_on_loopback(const network_options& network, const net::url& url, const net::address& remote);

/// Ends the run, since every other connection would fail in the same way.
void refuse_certificate(const context& thread, const net::url& url, std::string_view problem);

}  // namespace cowrk::client
