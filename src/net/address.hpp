#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "io/operation.hpp"

namespace cowrk::net {

/// An IPv4, IPv6 or Unix socket address.
struct address {
  sockaddr_storage storage{};
  socklen_t size = 0;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] io::address_view view() const { return {get(), size}; }
  [[nodiscard]] int family() const { return storage.ss_family; }
  /// Whether it is a loopback address or a Unix socket.
  [[nodiscard]] bool is_loopback() const;
  /// Whether it is a loopback address, or another one of this machine.
  [[nodiscard]] bool is_local() const;
  /// These two are only for an IP address.
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] address with_port(std::uint16_t port) const;
  /// "127.0.0.1:80", "[::1]:80" or a path.
  [[nodiscard]] std::string text() const;

  bool operator==(const address& other) const;

  static address of_unix_socket(const std::string& path);
  /// An IP address in digits, with port 0.
  static address of_ip(const std::string& literal);
  /// The one that stands for every address of that family, with port 0.
  static address any(int family);
  static address of(io::address_view view);
  static address bound_to(int fd);
};

/// Every address of `host`. `service` is a port or its name. Throws a setup_error if there is none.
std::vector<address> resolve(const std::string& host, const std::string& service, int family = AF_UNSPEC);

/// Whether it is an IP address, which needs no resolver.
bool is_numeric_host(const std::string& host);

/// Whether it is a loopback address, or a name that RFC 6761 reserves for one. No resolver is asked.
bool is_loopback_host(const std::string& host);

/// Throws unless sockets can be bound to `local`.
void require_local_address(const address& local);

}  // namespace cowrk::net
