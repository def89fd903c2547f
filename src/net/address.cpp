#include "net/address.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "core/errors.hpp"
#include "io/kernel_executor.hpp"
#include "net/url.hpp"
#include "text/strings.hpp"

namespace cowrk::net {
namespace {

int look_up(const std::string& host, const std::string& service, int family, int flags,
            std::vector<address>& found) {
  addrinfo hints{};
  hints.ai_family = family;
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* answers = nullptr;
  const int status = getaddrinfo(host.c_str(), service.c_str(), &hints, &answers);
  if (status != 0) return status;
  for (const addrinfo* answer = answers; answer != nullptr; answer = answer->ai_next) {
    const address entry = address::of({answer->ai_addr, answer->ai_addrlen});
    if (std::find(found.begin(), found.end(), entry) == found.end()) found.push_back(entry);
  }
  freeaddrinfo(answers);
  return 0;
}

}  // namespace

std::string address::text() const {
  if (family() == AF_UNIX) return reinterpret_cast<const sockaddr_un*>(&storage)->sun_path;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return host_port{host.data(), parse_number<std::uint16_t>(port.data()).value_or(0)}.text();
}

bool address::operator==(const address& other) const {
  return size == other.size && std::memcmp(&storage, &other.storage, size) == 0;
}

bool address::is_loopback() const {
  constexpr unsigned loopback_network = 127;
  if (family() == AF_INET)
    return ntohl(reinterpret_cast<const sockaddr_in*>(&storage)->sin_addr.s_addr) >> 24U == loopback_network;
  if (family() != AF_INET6) return family() == AF_UNIX;
  const in6_addr& ip = reinterpret_cast<const sockaddr_in6*>(&storage)->sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == loopback_network);
}

bool address::is_local() const { return is_loopback() || io::new_socket(family(), with_port(0).view()); }

// The port lies in the same place for both versions of IP.
std::uint16_t address::port() const {
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage)->sin_port);
}

address address::with_port(std::uint16_t port) const {
  address changed = *this;
  const std::uint16_t bytes = htons(port);
  std::memcpy(reinterpret_cast<char*>(&changed.storage) + offsetof(sockaddr_in, sin_port), &bytes,
              sizeof bytes);
  return changed;
}

address address::any(int family) {
  address entry{.size =
                    static_cast<socklen_t>(family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6))};
  entry.storage.ss_family = static_cast<sa_family_t>(family);
  return entry;
}

address address::of(io::address_view view) {
  address entry{.size = view.size};
  std::memcpy(&entry.storage, view.data, view.size);
  return entry;
}

address address::of_unix_socket(const std::string& path) {
  sockaddr_un local{AF_UNIX, {}};
  if (path.empty() || path.size() >= sizeof local.sun_path) {
    fail("a socket's path must have 1 to {} bytes; {} has {}", sizeof local.sun_path - 1, quote(path),
         path.size());
  }
  path.copy(local.sun_path, path.size());
  address entry{.size = sizeof local};
  std::memcpy(&entry.storage, &local, sizeof local);
  return entry;
}

address address::of_ip(const std::string& literal) {
  const bool bracketed = literal.starts_with('[') && literal.ends_with(']');
  std::vector<address> found;
  if (look_up(bracketed ? literal.substr(1, literal.size() - 2) : literal, "0", AF_UNSPEC, AI_NUMERICHOST,
              found) != 0) {
    fail("{} is not an IP address; write it like 127.0.0.2 or ::1", quote(literal));
  }
  return found.front();
}

address address::bound_to(int fd) {
  address entry{.size = sizeof(sockaddr_storage)};
  getsockname(fd, reinterpret_cast<sockaddr*>(&entry.storage), &entry.size);
  return entry;
}

std::vector<address> resolve(const std::string& host, const std::string& service, int family) {
  std::vector<address> found;
  if (const int status = look_up(host, service, family, 0, found)) {
    fail("unable to resolve {}:{} {}", printable(host), printable(service), gai_strerror(status));
  }
  return found;
}

bool is_numeric_host(const std::string& host) {
  in_addr ignored{};
  return host.find(':') != std::string::npos || inet_pton(AF_INET, host.c_str(), &ignored) == 1;
}

bool is_loopback_host(const std::string& host) {
  const std::string name = to_lower(host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0)));
  if (name == "localhost" || name.ends_with(".localhost")) return true;
  // A scenario with cookies asks for each request, and getaddrinfo is slow even on digits.
  address numeric;
  auto& v4 = reinterpret_cast<sockaddr_in&>(numeric.storage);
  auto& v6 = reinterpret_cast<sockaddr_in6&>(numeric.storage);
  if (inet_aton(host.c_str(), &v4.sin_addr) != 0) {
    v4.sin_family = AF_INET;
  } else if (inet_pton(AF_INET6, std::string(without_zone(host)).c_str(), &v6.sin6_addr) == 1) {
    v6.sin6_family = AF_INET6;
  }
  return numeric.is_loopback();
}

void require_local_address(const address& local) {
  if (io::new_socket(local.family(), local.view())) return;
  const int number = errno;
  const std::string text = local.text();
  fail("cannot bind to {}: {}; use an address of this machine", text.substr(0, text.rfind(':')),
       describe_errno(number));
}

}  // namespace cowrk::net
