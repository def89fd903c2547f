#pragma once

#include <array>
#include <set>
#include <string>

namespace cowrk::metrics {

/// What the handshakes of a run agreed on. Several servers may each have chosen differently.
struct agreed_tls {
  using names = std::set<std::string, std::less<>>;

  names versions;
  /// By IANA's names.
  names ciphers;
  names groups;

  /// `group` may be empty.
  void add(std::string_view version, std::string_view cipher, std::string_view group);
  void merge(const agreed_tls& other);
  [[nodiscard]] bool empty() const { return versions.empty(); }
  /// Such as "version TLSv1.3, cipher TLS_AES_128_GCM_SHA256, group x25519".
  [[nodiscard]] std::string text() const;
  bool operator==(const agreed_tls&) const = default;
};

inline constexpr std::array<std::pair<const char*, agreed_tls::names agreed_tls::*>, 3> agreed_tls_parts{
    {{"version", &agreed_tls::versions}, {"cipher", &agreed_tls::ciphers}, {"group", &agreed_tls::groups}}};

/// With a space between them.
std::string listed(const agreed_tls::names& all);

}  // namespace cowrk::metrics
